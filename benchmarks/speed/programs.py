"""Programs that the command line's part runs, each in a new process. The last word printed is seconds."""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.speed.scans import USUAL


def whole(scans: str, study: str) -> float:
    """`nullbus segment`, once the model is loaded and has run. The cold start is timed apart."""
    from nullbus_model import Segmenter
    from nullbus_model.cli import app

    segmenter = Segmenter.load()
    segmenter.segment(USUAL.scan(9999)[0])
    Segmenter.load = lambda *_, **__: segmenter
    start = time.perf_counter()
    app(["segment", scans, "--out", study], standalone_mode=False)
    return time.perf_counter() - start


def bare(scans: str) -> float:
    """Decode, shrink, and make the passes that one lesion needs: the ViT, the finder, the pane, a crop.

    The cores are shared out as the product shares them, so that this gain hides none of its overhead.
    """
    import tifffile
    import torch
    from PIL import Image

    from nullbus_model import Segmenter
    from nullbus_model.device import map_on_cores

    segmenter = Segmenter.load()
    network, half, device = segmenter._network, segmenter._half, segmenter.device

    @torch.inference_mode()
    def passes(scan: Path | np.ndarray) -> None:
        grey = (Image.open(scan) if isinstance(scan, Path) else Image.fromarray(scan)).convert("L")
        seen, pane = (
            torch.from_numpy(np.array(grey.resize((side, side), Image.Resampling.BILINEAR)))[None, None].to(
                device
            )
            / 255
            for side in (network.config.global_size, network.config.size)
        )
        with torch.autocast(device, half, enabled=bool(half)):
            tokens = network.see(seen)
        z_g, z_l = network.text([None], [None])
        f_g = network.context(tokens.float(), z_g)
        network.finder(f_g)
        for _ in range(2):
            network.outline(pane, f_g, z_l).cpu()

    passes(USUAL.scan(0)[0])
    start, paths = time.perf_counter(), sorted(Path(scans).iterdir())
    frames = list(tifffile.memmap(paths[0], mode="r")) if paths[0].suffix == ".tif" else paths
    map_on_cores(passes, frames) if device == "cpu" else list(map(passes, frames))
    return time.perf_counter() - start


def review(scans: str, study: str) -> float:
    """Accept a made-up proposal for every frame, then time the saving of one edit."""
    from nullbus_model.checkpoint import read_model_info
    from nullbus_model.workspace import Edit, State, Workspace, add_scans

    workspace, model, labels = Workspace.create(study), read_model_info(), USUAL.scan(0)[1].astype(np.uint8)
    truth = SimpleNamespace(labels=labels, confidence=[1], certainty=1, threshold=0.5, ignored=())
    for case in add_scans(workspace, [scans]).cases:
        workspace.propose(case, dict.fromkeys(range(case.frame_count), truth), model=model)
        reviewed = workspace.review(case, "Ann")
        reviewed.save_frames({frame: Edit(state=State.ACCEPTED) for frame in range(case.frame_count)})
    labels, start = reviewed.labels(0), time.perf_counter()
    for row in range(10):
        labels[row] = 1
        reviewed.save(0, labels)
    return (time.perf_counter() - start) / 10


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
