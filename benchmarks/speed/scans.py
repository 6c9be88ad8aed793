"""Simulated scans of each size. No two are alike, so that no cache helps."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from nullbus_model.phantom import Mass, speckle_phantom

_PHANTOMS = 6


@dataclass(frozen=True)
class Size:
    height: int
    width: int
    colour: bool = False

    def __str__(self) -> str:
        return f"{self.width} x {self.height} {'colour' if self.colour else 'grey'}"

    def scan(self, number: int) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """A picture with one lesion, and that lesion."""
        image, truth = _phantom(self, number % _PHANTOMS)
        turn = number // _PHANTOMS
        shift = turn % (self.width // 5)
        image = np.roll(image, shift, axis=1)
        image[-1, :2] = np.reshape(divmod(turn, 256), (2, *[1] * self.colour))
        return image, np.roll(truth, shift, axis=1)


TINY, USUAL, SCREEN, HUGE = Size(128, 128), Size(480, 640), Size(768, 1024, True), Size(2160, 3840, True)
SIZES = (TINY, USUAL, SCREEN, HUGE)


@cache
def _phantom(size: Size, seed: int) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """A large screen shows the same speckle larger, as a scanner's does."""
    shape = (min(size.height, USUAL.height), min(size.width, USUAL.width))
    image, labels = (
        np.array(Image.fromarray(array).resize((size.width, size.height), Image.Resampling.BILINEAR))
        for array in speckle_phantom(shape, [Mass((0.3 + 0.04 * seed, 0.45))], seed=seed)
    )
    return (image[..., None] * (1, 0.95, 0.85)).astype(np.uint8) if size.colour else image, labels > 0


def write_scans(folder: Path, size: Size, count: int, *, as_clip: bool = False) -> Path:
    """A folder of PNG files, or with one TIFF."""
    folder.mkdir()
    pictures = (size.scan(number)[0] for number in range(count))
    if as_clip:
        shape, kind = (count, *size.scan(0)[0].shape), "rgb" if size.colour else "minisblack"
        tifffile.imwrite(folder / "clip.tif", pictures, shape=shape, dtype=np.uint8, photometric=kind)
    else:
        for number, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / f"{number:04}.png", compress_level=1)
    return folder


def edge_point(truth: NDArray[np.bool_]) -> tuple[int, int]:
    """A point a little inside the lesion's right edge, for a click that excludes."""
    inside = np.argwhere(truth)
    row, column = inside[inside[:, 1].argmax()]
    return int(row), int(column) - truth.shape[1] // 50
