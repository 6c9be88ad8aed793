"""The model's answer for one image, and how probabilities become numbered lesions. Needs no torch."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nullbus_model.errors import PromptError
from nullbus_model.scan import Region
from nullbus_model.view import View, bounding_box

EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
# A piece under these shares of both the largest and the image is a speck, unless the user pointed at it.
_SPECK_OF_LARGEST, _SPECK_OF_IMAGE = 0.02, 0.0002


def check_threshold(threshold: float) -> float:
    if not 0 < threshold < 1:
        raise PromptError(f"The threshold must lie between 0 and 1, not {threshold}.")
    return float(threshold)


@dataclass(frozen=True, kw_only=True, eq=False)
class Segmentation:
    """The lesions of one image.

    Attributes:
        labels: (H, W) int32. 0 is background, then one number a lesion, largest first.
        probability: (H, W) float32.
        confidence: From 0 to 1; `confidence[0]` is lesion 1's. It ranks outlines, and is no probability.
        ignored: Wording that the model could not use.
        presence: From 0 to 1, that the image holds any lesion.
        notes: Things to tell the user.
        regions: The panes of tissue, as they were given or found. `measure` takes depths from their tops.
        single: Whether the prompt singled out one lesion. All of its pieces then have the number 1.
        excluded: Pixels that no lesion may cover.
    """

    labels: NDArray[np.int32]
    probability: NDArray[np.float32]
    confidence: tuple[float, ...] = ()
    ignored: tuple[str, ...] = ()
    threshold: float = 0.5
    presence: float = 1.0
    notes: tuple[str, ...] = ()
    regions: tuple[Region, ...] = ()
    single: bool = field(default=False, repr=False)
    excluded: tuple[tuple[int, int], ...] = field(default=(), repr=False)

    @property
    def certainty(self) -> float:
        """One figure for the image, to put the least confident first."""
        return min(self.confidence, default=1 - self.presence)

    def at_threshold(self, threshold: float) -> "Segmentation":
        """The same answer at another threshold, without running the model again."""
        if check_threshold(threshold) == self.threshold:
            return self
        labels = number_lesions(self.probability, threshold, single=self.single, excluded=self.excluded)
        confidence = []
        for number, box in enumerate(ndimage.find_objects(labels), start=1):
            inside = labels[box] == number
            before = [self.confidence[old - 1] for old in np.unique(self.labels[box][inside]) if old]
            confidence.append(max(before, default=float(self.probability[box][inside].mean()) / 2))
        return replace(self, labels=labels, confidence=tuple(confidence), threshold=threshold)


def number_holes(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """A number for each patch of background that the mask encloses, and 0 elsewhere."""
    gaps, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    inner = gaps[1:-1, 1:-1]
    return np.where(inner == gaps[0, 0], 0, inner)


def number_lesions(
    probability: NDArray[np.float32],
    threshold: float,
    *,
    single: bool,
    excluded: tuple[tuple[int, int], ...] = (),
) -> NDArray[np.int32]:
    """Label what lies above the threshold."""
    labels = np.zeros(probability.shape, np.int32)
    above = probability > threshold
    if not above.any():
        return labels
    box = View(*bounding_box(above)).slices
    pieces = labels[box]
    count = ndimage.label(above[box], EIGHT_NEIGHBOURS, output=pieces)
    numbers = np.zeros(count + 1, np.int32)
    if single:
        # A low threshold widens the lesion, but brings in no other.
        numbers[pieces[probability[box] > max(threshold, 0.5)]] = 1
    else:
        areas: NDArray[Any] = np.bincount(pieces.ravel())
        areas[0] = 0
        areas[areas < min(_SPECK_OF_LARGEST * areas.max(), _SPECK_OF_IMAGE * labels.size)] = 0
        areas[[labels[pixel] for pixel in excluded]] = 0
        largest_first = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
        numbers[largest_first] = np.arange(1, len(largest_first) + 1)
    labels[box] = numbers[pieces]
    return labels
