"""Outline one lesion that a box, clicks or an earlier mask point at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import expit

from nullbus_model.correction import keep_far_side
from nullbus_model.pane import Look
from nullbus_model.prompt import Box, Point, Prompt, pixel_at
from nullbus_model.segmentation import EIGHT_NEIGHBOURS, number_holes
from nullbus_model.steering import steer
from nullbus_model.view import View, bell, bounding_box, enclosing, resize

# How far over the fence a click that the network disobeyed is pushed, in logits, and how widely.
_PUSH, _PUSH_SIGMA = 2.0, 0.04


@dataclass(frozen=True)
class Outline:
    """One lesion's probability on a square that shows `view`."""

    view: View
    square: NDArray[np.float32]

    @property
    def inside(self) -> NDArray[np.bool_]:
        return self.square > 0.5

    @property
    def sharpness(self) -> float:
        """The Dice that the network expects of its own outline."""
        return float(2 * self.square[self.inside].sum() / (self.square.sum() + self.inside.sum() + 1e-6))

    def covers(self, point: Point) -> bool:
        return self.view.holds(point) and bool(
            self.inside[pixel_at(self.view.to_square(point, len(self.square)), self.square.shape)]
        )

    def draw(self, probability: NDArray[np.float32]) -> NDArray[np.float32]:
        """Add it to an image's probability. That is what is scaled up, never a mask, so edges stay smooth."""
        part = probability[self.view.slices]
        np.maximum(part, resize(self.square, self.view.shape), out=part)
        return probability

    def on(self, view: View) -> NDArray[np.float32]:
        """On the square that shows another view."""
        size = len(self.square)
        first, last = (self.view.to_square(view.to_image((at, at), size), size) for at in (0, size - 1))
        steps = [(stop - start) / (size - 1) for start, stop in zip(first, last, strict=True)]
        return np.asarray(ndimage.affine_transform(self.square, steps, first, order=1, mode="grid-constant"))


def extent(prompt: Prompt) -> Box:
    """The box of everything that points at the lesion."""
    boxes: list[Box] = [(row, column, row + 1, column + 1) for row, column in prompt.include]
    boxes += [prompt.box] if prompt.box else []
    boxes += [] if prompt.mask is None else [bounding_box(prompt.mask)]
    return enclosing(boxes)


def outline_pointed(look: Look, prompt: Prompt, shape: tuple[int, int]) -> tuple[NDArray[np.float32], float]:
    """The lesion's probability over the image, and the confidence in it."""
    whole = look.pane.view
    if prompt.box is None and prompt.mask is None:
        outline = refine(look, _one_pass(look, whole, prompt), prompt)
    else:
        outline = _one_pass(look, whole.around(extent(prompt)), prompt)
    if _is_cut_off(outline, whole):
        outline = refine(look, outline, prompt)
    probability = keep_far_side(
        outline.draw(np.zeros(shape, np.float32)), outline.view, outline.inside, prompt
    )
    for points, value in ((prompt.include, 1), (prompt.exclude, 0)):
        for point in points:
            probability[pixel_at(point, shape)] = value
    return probability, outline.sharpness


def refine(look: Look, earlier: Outline, prompt: Prompt) -> Outline:
    """Look again, at a crop around an outline and whatever points at it."""
    boxes = [earlier.view.box_of(earlier.inside)] if earlier.inside.any() else []
    boxes += [extent(prompt)] if prompt.points_at_lesion else []
    return _one_pass(look, look.pane.view.around(enclosing(boxes)), replace(prompt, mask=None), earlier)


def _one_pass(look: Look, view: View, prompt: Prompt, earlier: Outline | None = None) -> Outline:
    """One pass of the network, made to obey the clicks and cut down to the lesion that was meant."""
    size = look.size
    maps = view.prompt_maps(
        size, include=prompt.include, exclude=prompt.exclude, box=prompt.box, mask=prompt.mask
    )
    if earlier:
        maps[-1] = earlier.on(view) > 0.5
    maps[-1], push = steer(maps[-1], view, prompt)
    logits = look.outline(view, maps) - push

    clicked = np.zeros((2, size, size), bool)

    def obey(points: Sequence[Point], sign: int, marks: NDArray[np.bool_]) -> None:
        for point in filter(view.holds, points):
            pixel = pixel_at(view.to_square(point, size), logits.shape)
            logits[:] += sign * max(_PUSH - sign * logits[pixel], 0) * bell(pixel, _PUSH_SIGMA, size)
            marks[pixel] = True

    obey(prompt.include, 1, clicked[0])
    obey(prompt.exclude, -1, clicked[1])
    meant = clicked[0] | (maps[-2:].max(axis=0) > 0)
    if not meant.any():
        meant[:] = True
    # The user says that there is a lesion, so the likeliest place for it is shown even if it is unlikely.
    logits += max(_PUSH - logits[meant].max(), 0)
    # That must not bring back what was clicked away.
    obey(prompt.exclude, -1, clicked[1])
    drawn = None if prompt.mask is None else maps[-1] > 0.5
    return Outline(
        view, _isolate(expit(logits), meant, included=clicked[0], excluded=clicked[1], drawn=drawn)
    )


def _isolate(
    square: NDArray[np.float32],
    meant: NDArray[np.bool_],
    *,
    included: NDArray[np.bool_],
    excluded: NDArray[np.bool_],
    drawn: NDArray[np.bool_] | None,
) -> NDArray[np.float32]:
    """Keep the piece that best covers what was meant, and any clicked or drawn. Close unclicked holes."""
    pieces, count = ndimage.label(square > 0.5, EIGHT_NEIGHBOURS)
    if count > 1:
        cover = np.bincount(pieces[meant], minlength=count + 1)
        wanted = [cover[1:].argmax() + 1, *pieces[included]]
        if drawn is not None:
            wanted.extend(
                np.flatnonzero(
                    2 * np.bincount(pieces[drawn], minlength=count + 1) > np.bincount(pieces.ravel())
                )
            )
        kept = np.isin(pieces, wanted) & (pieces > 0)
        nearest = ndimage.distance_transform_edt(pieces == 0, return_distances=False, return_indices=True)
        square = square * kept[tuple(nearest)]
    if (holes := number_holes(square > 0.5)).any():
        unclicked = ~np.isin(holes, [0, *holes[excluded]])
        square = np.where(unclicked, 1 - square + 1e-3, square).clip(max=1)
    return square


def _is_cut_off(outline: Outline, whole: View) -> bool:
    """Whether it runs into a side of its crop that has more tissue beyond it."""
    inside = outline.inside
    sides = (inside[0], inside[:, 0], inside[-1], inside[:, -1])
    return any(
        side.any() and near != far for side, near, far in zip(sides, outline.view.box, whole.box, strict=True)
    )
