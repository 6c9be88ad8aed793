"""A model beside SAM 2.1 tiny: clicks needed, on the same held-out images in one run.

    pip install transformers
    python benchmarks/sam.py DATA --model study/runs/compact/fold1/model.safetensors --every 4

Both get the same simulated user. SAM keeps its image embedding, gets its own logits back with each click,
and on the first click picks among its three masks by its own score, as its authors advise.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import interpolate
from transformers import Sam2Model

from nullbus_model import Prompt, Segmentation, Segmenter
from nullbus_model.checkpoint import checkpoint_path, read_card
from nullbus_model.network.global_path import IMAGENET_COLOURS
from nullbus_training.datasets import find_pool
from nullbus_training.regimes import Trial, clicks
from nullbus_training.split import unseen

SIZE = 1024


class Sam:
    """SAM behind the call that `Segmenter.segment` has. A prompt with no mask starts a new image."""

    def __init__(self) -> None:
        self.model = Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny", use_kernels=False).eval()
        self.bfloat16 = False
        self.image: Any = None

    def segment(self, image: Any, prompt: Prompt) -> Segmentation:
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            if image is not self.image:
                mean, spread = torch.tensor(IMAGENET_COLOURS)[..., None, None]
                pixels = torch.from_numpy(np.atleast_3d(image)).permute(2, 0, 1)[None]
                small = interpolate(pixels, SIZE, mode="bilinear", antialias=True)
                small = small if small.is_floating_point() else small / 255
                self.image, self.logits = image, None
                self.embedding = self.model.get_image_embeddings((small - mean) / spread)
            points = (
                torch.tensor([*prompt.include, *prompt.exclude]) * SIZE / torch.tensor(image.shape[:2])
            ).flip(1)
            output = self.model(
                image_embeddings=self.embedding,
                input_points=points[None, None],
                input_labels=torch.tensor([[[1] * len(prompt.include) + [0] * len(prompt.exclude)]]),
                input_masks=self.logits,
                multimask_output=self.logits is None,
            )
        self.logits = output.pred_masks[0, 0, output.iou_scores.argmax()].float().clamp(-32, 32)[None, None]
        probability = interpolate(self.logits, image.shape[:2], mode="bilinear")[0, 0].sigmoid().numpy()
        return Segmentation(labels=(probability > 0.5).astype(np.int32), probability=probability)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--model", type=Path, help="the bundled one has seen the public sets")
    parser.add_argument("--every", type=int, default=1, help="take every Nth held-out lesion image")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "sam.csv")
    options = parser.parse_args()

    held_out = unseen(read_card(checkpoint_path(options.model)).trained_on, find_pool(options.data).samples)
    if not (samples := [sample for sample in held_out if sample.masks]):
        parser.error("the model was trained on every lesion image. Give a --model that held some out")
    methods = {"NullBUS": Segmenter.load(options.model, device="cpu"), "SAM 2.1 tiny": Sam()}
    rows = []
    for sample in samples[:: options.every]:
        grey, labels = sample.load()
        for name, method in methods.items():
            *after_clicks, last = clicks(
                Trial(sample, grey, labels, (), method.segment, np.random.default_rng(0))
            )
            dice = {f"dice, {row['regime']}": row["dice"] for row in after_clicks}
            rows.append({"image": sample.key, "method": name, **dice, "clicks_to_0.90": last["clicks"]})
    table = pd.DataFrame(rows).round(4)
    table.to_csv(options.out, index=False)
    print(f"{len(table) // 2} images")
    print(table.groupby("method").mean(numeric_only=True).round(3).to_string())


if __name__ == "__main__":
    main()
