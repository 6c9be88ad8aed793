"""An exclude click deep in a mask is about all that lies behind it. The network alone would cut a notch."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nullbus_model.prompt import Prompt, pixel_at
from nullbus_model.view import View

# As a share of the mask's greatest depth. A shallower exclude click is a nudge, and is left to the network.
# A shallower include click mended an edge, and does not say where the lesion's core is.
_DEEP = 0.3
# The push in logits, by the distance past the click in units of its depth. Short of the click it is weak
# enough for a plain edge in the picture to win, since the click may lie on that edge.
_PAST, _LOGITS = (-1.2, -0.7, -0.2, 0.1), (0, 6, 9, 20)
# How quickly the cut bends away from the lesion, to either side of the click.
_BEND = 0.15
_DECISIVE = 4


def steer(
    mask: NDArray[np.float32], view: View, prompt: Prompt
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The mask less what lies behind each new exclude click, and what to take from the logits there.

    "Behind" is as seen from the lesion's core, which only an include click names. The mask's own middle may
    be the very part that is wrong.

    Args:
        mask: `prompt.mask` on the square that shows `view`.
    """
    push = np.zeros_like(mask)
    excluded = [point for point, include in prompt.corrections if not include]
    if not (excluded and prompt.include):
        return mask, push
    pixel = np.divide(view.shape, len(mask))
    depths = ndimage.distance_transform_edt(np.pad(mask > 0.5, 1), pixel)[1:-1, 1:-1]
    cores, clicks = (
        [
            (pixel * square, depth)
            for square in (view.to_square(point, len(mask)) for point in points if view.holds(point))
            if (depth := depths[pixel_at(square, mask.shape)]) > _DEEP * depths.max()
        ]
        for points in (prompt.include, excluded)
    )
    for click, depth in clicks if cores else ():
        outward = min((click - core for core, _ in cores), key=np.linalg.norm)
        if (length := np.linalg.norm(outward)) > _DEEP * depths.max():
            offsets = np.indices(mask.shape).transpose(1, 2, 0) * pixel - click
            behind, beside = offsets @ outward / length, offsets @ (outward[::-1] * (1, -1)) / length
            push += np.interp(
                (behind - _BEND * beside**2 / length) / min(depth, 0.6 * length), _PAST, _LOGITS
            )
    return mask * (push <= _DECISIVE), push
