"""What a user tells the model. Every part may be absent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nullbus_model.errors import PromptError

Point = tuple[float, float]
Box = tuple[float, float, float, float]

MAX_TEXT_CHARACTERS = 2000
MAX_POINTS = 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class Prompt:
    """Text, clicks, a box and an earlier mask, in any combination.

    An empty field (`None`, blank text, no points, a mask of zeros) is the same as an absent one.

    Attributes:
        global_text: The scan as a whole: the lesion's place in the image, its size, the BI-RADS category.
        local_text: The lesion's look, in the BI-RADS lexicon.
        box: (top, left, bottom, right), half-open, in pixels of the image.
        include: (row, column) points inside the lesion.
        exclude: (row, column) points outside it.
        mask: (H, W) earlier outline of the lesion; non-zero is the lesion.
    """

    global_text: str | None = None
    local_text: str | None = None
    box: Box | None = None
    include: Sequence[Point] = ()
    exclude: Sequence[Point] = ()
    mask: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        tidy = {
            "global_text": _text("global_text", self.global_text),
            "local_text": _text("local_text", self.local_text),
            "box": _box(self.box),
            "include": _points("include", self.include),
            "exclude": _points("exclude", self.exclude),
            "mask": _mask(self.mask),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    @property
    def used(self) -> tuple[str, ...]:
        """The names of the fields that hold something."""
        return tuple(name for name, value in vars(self).items() if value is not None and len(value))

    @property
    def points_at_lesion(self) -> bool:
        """Whether a box, an include point or a mask singles out one lesion."""
        return self.box is not None or bool(self.include) or self.mask is not None

    @property
    def corrections(self) -> list[tuple[Point, bool]]:
        """The clicks that the mask disagrees with, each with whether it includes."""
        mask = self.mask
        return [
            (point, include)
            for points, include in ((self.include, True), (self.exclude, False))
            for point in points
            if mask is not None and mask[pixel_at(point, mask.shape)] != include
        ]

    def check_fits(self, shape: tuple[int, int]) -> None:
        """Raise `PromptError` unless the prompt lies on an image of this (H, W)."""
        height, width = shape
        size = f"the image of {height} rows and {width} columns"
        for row, column in (*self.include, *self.exclude):
            if not (-0.5 <= row < height and -0.5 <= column < width):
                raise PromptError(f"The point ({row:g}, {column:g}) is outside {size}. Give (row, column).")
        if self.box is not None:
            top, left, bottom, right = self.box
            if top >= height or left >= width or bottom <= 0 or right <= 0:
                raise PromptError(f"The box {self.box} is outside {size}. Give (top, left, bottom, right).")
        if self.mask is not None and self.mask.shape != shape:
            raise PromptError(f"The mask's shape is {self.mask.shape}, which does not match {size}.")
        if both := {pixel_at(p, shape) for p in self.include} & {pixel_at(p, shape) for p in self.exclude}:
            raise PromptError(f"The pixel {min(both)} is both included and excluded. Remove one of the two.")


def pixel_at(point: Point, shape: tuple[int, ...]) -> tuple[int, int]:
    """The index of the pixel that holds a point."""
    row, column = (min(max(math.floor(x + 0.5), 0), size - 1) for x, size in zip(point, shape, strict=False))
    return row, column


def _text(name: str, value: object) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise PromptError(f"{name} must be text, not {type(value).__name__}.")
    if len(value) > MAX_TEXT_CHARACTERS:
        raise PromptError(f"{name} has {len(value)} characters; the limit is {MAX_TEXT_CHARACTERS}.")
    return value.strip() or None


def _numbers(value: object, form: str) -> NDArray[np.float64]:
    try:
        numbers = np.asarray(() if value is None else value, dtype=np.float64)
    except (TypeError, ValueError):
        raise PromptError(f"{form}.") from None
    if not np.isfinite(numbers).all():
        raise PromptError(f"{form}, all finite.")
    return numbers


def _points(name: str, value: object) -> tuple[Point, ...]:
    form = f"{name} must be a list of (row, column) pairs"
    points = _numbers(value, form)
    if points.size and (points.ndim != 2 or points.shape[1] != 2):
        raise PromptError(f"{form}, such as [(120, 200)].")
    if len(points) > MAX_POINTS:
        raise PromptError(f"{name} has {len(points)} points; the limit is {MAX_POINTS}.")
    return tuple((row, column) for row, column in points.reshape(-1, 2).tolist())


def _box(value: object) -> Box | None:
    form = "box must be the four numbers (top, left, bottom, right)"
    sides = _numbers(value, form)
    if not sides.size:
        return None
    if sides.shape != (4,):
        raise PromptError(f"{form}.")
    top, left, bottom, right = sides.tolist()
    if bottom <= top or right <= left:
        raise PromptError(f"{form} with top < bottom and left < right, not {(top, left, bottom, right)}.")
    return top, left, bottom, right


def _mask(value: object) -> NDArray[np.bool_] | None:
    """A copy, since hosts paint on their arrays while a request waits."""
    mask = np.asarray(() if value is None else value)
    if not mask.size:
        return None
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise PromptError(f"mask must be an (H, W) array of numbers, not {mask.dtype} of shape {mask.shape}.")
    if mask.dtype.kind == "f" and not np.isfinite(mask).all():
        raise PromptError("mask holds values that are not finite. Make the background 0.")
    lesion: NDArray[np.bool_] = mask != 0
    return lesion if lesion.any() else None
