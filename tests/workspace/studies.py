"""Small scans, masks and model results for the workspace's tests."""

import csv
from types import SimpleNamespace

import numpy as np
import tifffile
from PIL import Image

SHAPE = (40, 60)
MODEL = SimpleNamespace(name="first", sha256="1" * 64)
OTHER_MODEL = SimpleNamespace(name="second", sha256="2" * 64)


def write_scan(path, seed=0, frames=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(1, 256, (frames, *SHAPE), np.uint8)
    if frames > 1:
        tifffile.imwrite(path, pixels, photometric="minisblack")
    else:
        Image.fromarray(pixels[0]).save(path)
    return path


def block(left=5, number=1):
    """A lesion of 10 rows and 20 columns."""
    labels = np.zeros(SHAPE, np.int32)
    labels[8:18, left : left + 20] = number
    return labels


def result(labels, certainty=0.9):
    confidence = (certainty,) * int(labels.max())
    return SimpleNamespace(
        labels=labels,
        confidence=confidence,
        certainty=certainty,
        threshold=0.5,
        ignored=(),
        notes=(),
        regions=(),
    )


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class CountingModel:
    """Stands in for a `Segmenter` where calls are counted. It outlines a block placed by the first pixel."""

    batch_size, threshold = 1, 0.5

    def __init__(self, info=MODEL):
        self.info, self.frames_run = info, 0

    def segment_batch(self, images, prompts, regions):
        self.frames_run += len(images)
        return [result(block(int(image[0, 0]) % 40)) for image in images]
