"""The part of an image that one pass of the network looks at, and the prompts drawn on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nullbus_model.prompt import Box, Point

# The channels of the prompt maps: each click is drawn once as a dot and once as a wide glow.
PROMPT_CHANNELS = ("include", "include", "exclude", "exclude", "box", "mask")
_CLICK_SIGMAS = (0.018, 0.09)
MARGIN = 0.35


def resize(image: NDArray[Any], shape: tuple[int, int]) -> NDArray[np.float32]:
    """Bilinear, and anti-aliased when shrinking."""
    import torch  # Two to four times as quick as Pillow. The rest of this file is used without torch.

    pixels = torch.from_numpy(np.require(image, np.float32, ["C", "W"]).ravel()).view(1, 1, *image.shape)
    shrinks = shape[0] < image.shape[0] or shape[1] < image.shape[1]
    return torch.nn.functional.interpolate(pixels, shape, mode="bilinear", antialias=shrinks)[0, 0].numpy()


def bounding_box(mask: NDArray[np.bool_]) -> tuple[int, int, int, int]:
    """The half-open box of a mask that is not empty."""
    rows = np.flatnonzero(mask.any(axis=1))
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    return int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1


def enclosing(boxes: Sequence[Box]) -> Box:
    """The smallest box that holds them all."""
    tops, lefts, bottoms, rights = zip(*boxes, strict=True)
    return min(tops), min(lefts), max(bottoms), max(rights)


def bell(centre: Point, sigma: float, size: int) -> NDArray[np.float32]:
    """A Gaussian of height 1 on a square, with `sigma` as a share of the side."""
    sides = [np.exp(-0.5 * ((np.arange(size, dtype=np.float32) - at) / (sigma * size)) ** 2) for at in centre]
    # Cut off before the tails become denormal numbers, which are very slow to multiply.
    return np.asarray(np.outer(*(side * (side > 1e-3) for side in sides)), np.float32)


@dataclass(frozen=True)
class View:
    """A half-open box of whole pixels. The network sees it stretched to a square."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.top, self.left, self.bottom, self.right

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def around(self, box: Box, margins: Sequence[float] = (MARGIN,) * 4) -> "View":
        """The part of this view that shows a box with some tissue on each side.

        Each margin is a share of the box's size. The two sides count for a part of each other, and the
        view for a little, so that a thin or tiny lesion still gets its surroundings.
        """
        top, left, bottom, right = box
        height, width = bottom - top, right - left
        floor = 0.08 * max(self.shape)
        tall, wide = max(0.7 * height + 0.3 * width, floor), max(0.7 * width + 0.3 * height, floor)
        return View(
            min(max(int(top - margins[0] * tall), self.top), self.bottom - 1),
            min(max(int(left - margins[1] * wide), self.left), self.right - 1),
            max(min(int(bottom + margins[2] * tall) + 1, self.bottom), self.top + 1),
            max(min(int(right + margins[3] * wide) + 1, self.right), self.left + 1),
        )

    def moved(self, down: int, across: int) -> "View":
        return View(self.top + down, self.left + across, self.bottom + down, self.right + across)

    def holds(self, point: Point) -> bool:
        return self.top <= point[0] + 0.5 < self.bottom and self.left <= point[1] + 0.5 < self.right

    def to_square(self, point: Point, size: int) -> Point:
        """Where a point of the image lies on the square that `take` gives."""
        down, across, _, _ = self.window((point[0] + 0.5, point[1] + 0.5, 0, 0))
        return down * size - 0.5, across * size - 0.5

    def to_image(self, point: Point, size: int) -> Point:
        """The inverse of `to_square`."""
        height, width = self.shape
        return self.top + (point[0] + 0.5) * height / size - 0.5, self.left + (
            point[1] + 0.5
        ) * width / size - 0.5

    def box_of(self, square: NDArray[np.bool_]) -> Box:
        """The box, in the image, of a mask on that square."""
        top, left, bottom, right = bounding_box(square)
        tall, wide = (side / len(square) for side in self.shape)
        return (
            self.top + top * tall,
            self.left + left * wide,
            self.top + bottom * tall,
            self.left + right * wide,
        )

    def take(self, image: NDArray[Any], size: int) -> NDArray[np.float32]:
        """This part of an image, as a square."""
        return resize(image[self.slices], (size, size))

    def window(self, box: Box) -> Box:
        """A box of the image, in shares of this view's height and width."""
        top, left, bottom, right = box
        height, width = self.shape
        return (
            (top - self.top) / height,
            (left - self.left) / width,
            (bottom - self.top) / height,
            (right - self.left) / width,
        )

    def prompt_maps(
        self,
        size: int,
        *,
        include: Sequence[Point] = (),
        exclude: Sequence[Point] = (),
        box: Box | None = None,
        mask: NDArray[Any] | None = None,
    ) -> NDArray[np.float32]:
        """Draw prompts, given in the image's pixels, as `PROMPT_CHANNELS`. An absent prompt stays zero."""
        maps = np.zeros((len(PROMPT_CHANNELS), size, size), np.float32)
        for first, points in ((0, include), (2, exclude)):
            for point in points:
                for channel, sigma in zip(maps[first:], _CLICK_SIGMAS, strict=False):
                    np.maximum(channel, bell(self.to_square(point, size), sigma, size), out=channel)
        if box is not None:
            top, left, bottom, right = self.window(box)
            centres = (np.arange(size, dtype=np.float32) + 0.5) / size
            cover = [
                np.clip(np.minimum(centres - start, stop - centres) * size + 0.5, 0, 1)
                for start, stop in ((top, bottom), (left, right))
            ]
            maps[4] = np.outer(*cover)
        if mask is not None:
            maps[5] = self.take(mask, size)
        return maps
