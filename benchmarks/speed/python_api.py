"""Each call of the Python interface, at each size. A figure is the median over new images."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

import numpy as np

from benchmarks.speed.figures import Figure, Run, time_ms
from benchmarks.speed.scans import SIZES, edge_point
from nullbus_model import Prompt, Segmenter, measure
from nullbus_model.io.masks import write_mask
from nullbus_model.view import bounding_box


def figures(run: Run) -> Iterator[Figure]:
    segmenter = Segmenter.load()
    for size in SIZES:
        times_ms = defaultdict(list)
        for number in range(run.count(12)):
            image, truth = size.scan(number)
            times_ms["a new image with no prompt"].append(time_ms(segmenter.segment, image))
            prompts = {
                "then text": Prompt(global_text="left", local_text="oval"),
                "then a box": Prompt(box=bounding_box(truth)),
                "then a correcting click": Prompt(mask=truth, exclude=[edge_point(truth)]),
            }
            for name, prompt in prompts.items():
                times_ms[name].append(time_ms(segmenter.segment, image, prompt))
            result, labels = segmenter.segment(image), truth.astype(np.int32)
            times_ms["another threshold"].append(time_ms(result.at_threshold, 0.3))
            times_ms["measuring"].append(time_ms(measure, labels, 0.08))
            times_ms["writing a PNG mask"].append(time_ms(write_mask, run.scratch / "mask.png", labels))
        yield from (Figure(f"{size}, {name}", median(times), "ms") for name, times in times_ms.items())
