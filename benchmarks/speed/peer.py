"""The first mask from one click, and each further click, beside SAM 2.1 tiny. Needs transformers.

The two models take turns on each image, with the same threads and the same simulated user.
"""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np

from benchmarks.sam import Sam
from benchmarks.speed.figures import Figure, Run, time_ms
from benchmarks.speed.scans import SIZES, USUAL
from nullbus_model import Prompt, Segmenter
from nullbus_model.device import half_type
from nullbus_training.datasets import find_pool
from nullbus_training.pointing import next_click

CLICKS = 5


def time_clicks(model: Any, image: Any, truth: Any) -> list[float]:
    mask, points, results, times_ms = np.zeros_like(truth), {True: [], False: []}, [], []
    while len(times_ms) < CLICKS and (click := next_click(truth, mask)):
        points[click[1]].append(click[0])
        prompt = Prompt(include=points[True], exclude=points[False], mask=mask)
        times_ms.append(time_ms(lambda asked: results.append(model.segment(image, asked)), prompt))
        mask = results.pop().labels > 0
    return times_ms


def side_by_side(name: str, scans: Sequence[Any], ours: Segmenter, sam: Sam) -> Iterator[Figure]:
    both = zip(*([time_clicks(model, *scan) for model in (ours, sam)] for scan in scans), strict=True)
    first, further = zip(
        *((median(t[0] for t in runs), median(ms for t in runs for ms in t[1:])) for runs in both),
        strict=True,
    )
    name += f", ViT in {'bfloat16' if half_type('cpu') else 'float32'}"
    peer = f"SAM 2.1 tiny in {'bfloat16' if sam.bfloat16 else 'float32'}"
    yield Figure(f"first mask, {name}", first[0], "ms", peer, first[1])
    yield Figure(f"further click, {name}", further[0], "ms", peer, further[1])


def figures(run: Run) -> Iterator[Figure]:
    ours, sam = Segmenter.load(device="cpu"), Sam()
    for model in (ours, sam):
        time_clicks(model, *USUAL.scan(99))
    if run.data:
        samples = [sample for sample in find_pool([run.data]).samples if sample.lesion_count == 1]
        chosen = np.random.default_rng(0).choice(
            len(samples), min(run.count(16), len(samples)), replace=False
        )
        scans = [(grey, labels > 0) for grey, labels in (samples[k].load() for k in chosen)]
        yield from side_by_side(f"{len(scans)} real scans", scans, ours, sam)
    for size in SIZES:
        yield from side_by_side(str(size), [size.scan(k) for k in range(run.count(3))], ours, sam)
    sam.bfloat16 = True
    if half_type("cpu"):
        time_clicks(sam, *USUAL.scan(97))
        yield from side_by_side(str(USUAL), [USUAL.scan(k) for k in range(90, 93)], ours, sam)
    elif not run.quick:  # Emulated, one image takes so long that a warm-up would not show.
        yield from side_by_side(f"one {USUAL}", [USUAL.scan(98)], ours, sam)
