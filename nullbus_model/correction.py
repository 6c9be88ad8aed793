"""A click corrects the outline near it. The far side, which may be a person's work, stays as it is."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nullbus_model.prompt import Prompt, pixel_at
from nullbus_model.segmentation import EIGHT_NEIGHBOURS, number_holes
from nullbus_model.view import View, bounding_box, resize

# In lesion diameters from the click: the new outline is taken whole up to the first, and not past the second.
_REACH = (0.45, 0.7)
# In lesion diameters: a change this thick is a part of the lesion, not a nudge to its edge.
_THICK = 0.1


def keep_far_side(
    probability: NDArray[np.float32], view: View, outline: NDArray[np.bool_], prompt: Prompt
) -> NDArray[np.float32]:
    """Put the earlier mask back wherever no click asked for a change.

    A click asks for one if the earlier mask disagrees with it. With no such click, the whole outline is new.

    Args:
        probability: The network's answer over the image.
        outline: That answer as a mask, on the square that shows `view`.
    """
    mask, size = prompt.mask, len(outline)
    clicks = [(view.to_square(point, size), include) for point, include in prompt.corrections]
    if mask is None or not clicks:
        return probability

    earlier = view.take(mask, size)
    was = earlier > 0.5
    diameter = 2 * math.sqrt(max(int(np.sum(was | outline)), 1) / math.pi)
    rows, columns = np.ogrid[:size, :size]
    share = np.zeros((size, size), np.float32)
    for (row, column), include in clicks:
        reach = np.interp(np.hypot(rows - row, columns - column) / diameter, _REACH, (1, 0))
        change = outline & ~was if include else was & ~outline
        share = np.maximum(share, np.maximum(reach, _thick_part(change, (row, column), _THICK * diameter)))

    # A softened copy of the mask lets the new edge run smoothly into the old one.
    softened = resize(ndimage.uniform_filter(earlier, 5), view.shape)
    share = resize(share, view.shape)
    blended = mask.astype(np.float32)
    if (near := share > 0).any():
        box = View(*bounding_box(near)).slices
        part, new, share = blended[view.slices][box], probability[view.slices][box], share[box]
        np.copyto(part, share * new + (1 - share) * (0.55 * part + 0.45 * softened[box]), where=near[box])
    _keep_pieces_and_holes(blended, mask, prompt)
    return blended


def _keep_pieces_and_holes(blended: NDArray[np.float32], mask: NDArray[np.bool_], prompt: Prompt) -> None:
    """The network draws one solid shape. A mask's other pieces and its holes stay unless they are clicked."""
    view = View(*bounding_box(mask))
    was, now = mask[view.slices], blended[view.slices]
    include, exclude = (
        [
            pixel_at((point[0] - view.top, point[1] - view.left), was.shape)
            for point in points
            if view.holds(point)
        ]
        for points in (prompt.include, prompt.exclude)
    )
    pieces, count = ndimage.label(was, EIGHT_NEIGHBOURS)
    if count > 1:
        main = int(np.bincount(pieces[now > 0.5], minlength=count + 1)[1:].argmax()) + 1
        now[~np.isin(pieces, [0, main, *(pieces[pixel] for pixel in exclude)])] = 1
    if (holes := number_holes(was)).any():
        now[~np.isin(holes, [0, *(holes[pixel] for pixel in include)])] = 0


def _thick_part(change: NDArray[np.bool_], click: tuple[float, float], thickness: float) -> NDArray[np.bool_]:
    """The thick stretch of change at the click, however far it runs, with a rim around it."""
    width = 2 * int(thickness / 2) + 3
    cores, _ = ndimage.label(ndimage.minimum_filter(change, width, mode="nearest"))
    row, column = pixel_at(click, change.shape)
    at_click = cores[max(row - width, 0) : row + width + 1, max(column - width, 0) : column + width + 1]
    return np.asarray(ndimage.maximum_filter(np.isin(cores, at_click[at_click > 0]), 3 * width))
