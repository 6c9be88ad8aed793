"""The scores of one mask against its truth, at the image's own size."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from nullbus_model.measurement import measure
from nullbus_model.segmentation import EIGHT_NEIGHBOURS
from nullbus_training.pointing import Mask


def dice(truth: Mask, mask: Mask) -> float:
    total = np.count_nonzero(truth) + np.count_nonzero(mask)
    return float(2 * np.count_nonzero(truth & mask) / total) if total else 1.0


def score_mask(truth: Mask, mask: Mask) -> dict[str, float]:
    """Overlap, edge and size scores. A normal image has only `has_lesion` and `has_mask`.

    `class_mean_dice` averages the lesion's Dice with the background's, for comparison with the paper. A
    missed lesion scores 0 Dice, the image's diagonal as HD95, and its whole diameter as the error of that.
    """
    scores = {"has_lesion": float(truth.any()), "has_mask": float(mask.any())}
    if not truth.any():
        return scores
    tp, fp, fn = (int(np.count_nonzero(part)) for part in (truth & mask, mask & ~truth, truth & ~mask))
    return scores | {
        "dice": dice(truth, mask),
        "iou": tp / (tp + fp + fn),
        "fpr": fp / max(truth.size - tp - fn, 1),
        "fnr": fn / (tp + fn),
        "class_mean_dice": (dice(truth, mask) + dice(~truth, ~mask)) / 2,
        "hd95_px": _hd95(truth, mask) if mask.any() else math.hypot(*truth.shape),
        "diameter_error_px": abs(_longest(truth) - _longest(mask)),
        "lesion_share": (tp + fn) / truth.size,
    }


def _hd95(first: Mask, second: Mask) -> float:
    """The larger of the two directions' 95th percentiles of the distance from edge to edge."""
    edges = [
        np.argwhere(mask & ~ndimage.minimum_filter(mask, 3, mode="constant")) for mask in (first, second)
    ]
    return max(float(np.percentile(KDTree(to).query(start)[0], 95)) for start, to in (edges, edges[::-1]))


def _longest(mask: Mask) -> float:
    """The longest diameter of the widest separate piece."""
    return max(
        (lesion.longest_px for lesion in measure(ndimage.label(mask, EIGHT_NEIGHBOURS)[0])), default=0.0
    )
