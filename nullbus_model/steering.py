"""A click deep in a wrong part of a mask is about that whole part. The network alone would cut a notch."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nullbus_model.prompt import Prompt, pixel_at
from nullbus_model.view import View

# In the mask's radii: a click that is nearer than this to its edge is a nudge, and is left to the network.
# So is one that is farther out than the second, which may be on something else.
_DEEP, _APART = 0.3, 1.5
# The push in logits, by the distance past the click in units of its depth. Short of the click it is weak
# enough for a plain edge in the picture to win, since the click may lie on that edge.
_PAST, _LOGITS = (-1.2, -0.7, -0.2, 0.1), (0, 6, 9, 20)
# How quickly the cut bends away from the lesion, to either side of the click.
_BEND = 0.15
_DECISIVE = 4


def steer(mask: NDArray[np.float32], view: View, prompt: Prompt) -> NDArray[np.float32]:
    """What to add to the logits. It also redraws the earlier mask, as the clicks would have it.

    An exclude click takes off what lies behind it, as seen from the lesion's core. An include click favours
    the disc around it that reaches the mask.

    Args:
        mask: `prompt.mask` on the square that shows `view`.
    """
    push, inside, size = np.zeros_like(mask), mask > 0.5, len(mask)
    if not (clicks := [click for click in prompt.corrections if view.holds(click[0])]) or not inside.any():
        return push
    pixel = np.divide(view.shape, size)
    places = np.indices(mask.shape).transpose(1, 2, 0) * pixel
    depths = ndimage.distance_transform_edt(np.pad(inside, 1), pixel)[1:-1, 1:-1]
    radius = depths.max()
    cores = np.array([view.to_square(point, size) for point in prompt.include]).reshape(-1, 2) * pixel
    cores = cores if len(cores) else places[depths == radius]
    for point, include in clicks:
        square = view.to_square(point, size)
        offsets = places - square * pixel
        if include:
            distances = np.hypot(offsets[..., 0], offsets[..., 1])
            if _DEEP < (gap := distances[inside].min()) / radius < _APART:
                push += np.interp(-distances / gap, _PAST[:2], _LOGITS[:2])
        elif (depth := depths[pixel_at(square, mask.shape)]) > _DEEP * radius:
            outward = min(square * pixel - cores, key=np.linalg.norm)
            # A click at the very core names no side.
            if (length := np.linalg.norm(outward)) > _DEEP * radius:
                behind, beside = offsets @ outward / length, offsets @ (outward[::-1] * (1, -1)) / length
                past = (behind - _BEND * beside**2 / length) / min(depth, 0.6 * length)
                push -= np.interp(past, _PAST, _LOGITS)
    mask[push > _DECISIVE], mask[push < -_DECISIVE] = 1, 0
    return push
