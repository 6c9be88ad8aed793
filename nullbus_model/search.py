"""Find every lesion in a pane when nothing points at one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import expit

from nullbus_model.naming import is_named, named_outline, sides_to_search
from nullbus_model.outline import Outline, refine
from nullbus_model.pane import Look
from nullbus_model.prompt import Prompt, pixel_at
from nullbus_model.segmentation import EIGHT_NEIGHBOURS, Segmentation, number_lesions
from nullbus_model.view import View, enclosing, resize

# A further lesion must be at least this sure, beside the surest; less so if words for place will choose.
_RUNNER_UP, _RUNNER_UP_FOR_WORDS = 0.95, 0.85
# A side of a pane, seen alone, must be this sure to hold a lesion.
_SURE_OF_A_SIDE = 0.8
_MOST_LESIONS = 8
# The share of the smaller of two patches that they have in common.
_SAME_LESION = 0.3
# What is only hinted at stays just under the default threshold.
_HINT = 0.49


@dataclass(frozen=True)
class Findings:
    """Each lesion with its confidence, and what else the pane hints at, which a low threshold brings out."""

    lesions: list[tuple[Outline, float]]
    hints: Outline
    presence: float


@dataclass(frozen=True)
class _Patch:
    """One connected part of a pane's probability."""

    square: NDArray[np.float32]
    inside: NDArray[np.bool_]
    peak: float

    @property
    def mean(self) -> float:
        return float(self.square[self.inside].mean())


def segment_unpointed(
    looks: Sequence[Look], prompt: Prompt, shape: tuple[int, int], look_at: Callable[[View], Look]
) -> Segmentation:
    """Every pane's lesions, less those under exclude points; or the one that words for place or size name.

    Args:
        look_at: Sees a part of the image as if it were all of it, with no prompt.
    """
    words = looks[0].place_words
    found = [_search(look, expected=bool(words)) for look in looks]
    excluded = tuple(pixel_at(point, shape) for point in prompt.exclude)
    tissue = View(*map(int, enclosing([look.pane.view.box for look in looks])))

    def kept(lesions: Sequence[tuple[Outline, float]]) -> list[tuple[Outline, float]]:
        return [(outline, sure) for outline, sure in lesions if not any(map(outline.covers, excluded))]

    # Words draw a lesion even in a normal pane. Beside a pane that has one, it counts only on the side named.
    likely = [one for one in found if one.presence >= 0.5 or is_named(one.hints.view, tissue, words)]
    lesions = kept([lesion for findings in likely or found for lesion in findings.lesions])
    if words and len(looks) == 1 and looks[0].can_crop:
        lesions += kept(_overlooked(looks[0], [outline for outline, _ in lesions], look_at))
    layers = [findings.hints for findings in found]
    if words and lesions:
        index, _ = named_outline([outline for outline, _ in lesions], tissue, words)
        lesions, layers = [lesions[index]], []

    probability = np.zeros(shape, np.float32)
    for outline in (*layers, *(outline for outline, _ in lesions)):
        outline.draw(probability)
    labels = number_lesions(probability, 0.5, single=False, excluded=excluded)
    confidence = [0.0] * int(labels.max())
    for outline, sure in lesions:
        numbers = labels[outline.view.slices][resize(outline.square, outline.view.shape) > 0.5]
        for number in np.flatnonzero(np.bincount(numbers)[1:]):
            confidence[number] = max(confidence[number], sure)
    presence = max(findings.presence for findings in found)
    return Segmentation(
        labels=labels,
        probability=probability,
        confidence=tuple(confidence),
        presence=presence,
        excluded=excluded,
    )


def _search(look: Look, *, expected: bool) -> Findings:
    """Look at the whole pane, then closely at each lesion.

    Args:
        expected: The user says that there is a lesion, so the likeliest is given even in a normal pane.
    """
    whole, presence = look.pane.view, look.pane.presence
    if not look.pane.grey.any():
        return Findings([], Outline(whole, np.zeros((look.size, look.size), np.float32)), 0.0)
    square = _glance(look)
    if presence is not None and presence < 0.5 and not expected:
        return Findings([], Outline(whole, square * np.float32(_HINT * 2 * presence)), presence)

    patches = _patches(square, is_there=presence is not None)
    runner_up = _RUNNER_UP_FOR_WORDS if expected else _RUNNER_UP
    lesions, hints = [], np.minimum(square, _HINT)
    for patch in patches:
        if not look.can_crop:
            outline = Outline(whole, patch.square * ndimage.maximum_filter(patch.inside, 5))
        elif patch.peak >= runner_up * patches[0].peak:
            outline = refine(look, Outline(whole, patch.inside.astype(np.float32)), Prompt())
            hints[ndimage.maximum_filter(patch.inside | (outline.on(whole) > 0.1), 9)] = 0
        else:
            break
        lesions.append((outline, patch.mean * outline.sharpness))
    return Findings(lesions, Outline(whole, hints), float(square.max()) if presence is None else presence)


def _overlooked(
    look: Look, known: Sequence[Outline], look_at: Callable[[View], Look]
) -> list[tuple[Outline, float]]:
    """A plain lesion hides a fainter one from the network. A side of the pane, seen alone, shows it."""
    whole = look.pane.view
    if not (sides := sides_to_search(whole, known, look.place_words)):
        return []
    lesions, taken = [], [outline.on(whole) > 0.5 for outline in known]
    for view in sides:
        side = look_at(view)
        if not side.pane.grey.any() or (side.pane.presence or 0) < _SURE_OF_A_SIDE:
            continue
        patch = _patches(_glance(side), is_there=True)[0]
        outline = refine(look, Outline(view, patch.inside.astype(np.float32)), Prompt())
        inside = outline.on(whole) > 0.5
        if inside.any() and not any(_is_same(inside, other) for other in taken):
            taken.append(inside)
            lesions.append((outline, patch.mean * outline.sharpness))
    return lesions


def _is_same(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> bool:
    return bool(np.sum(first & second) > _SAME_LESION * min(first.sum(), second.sum()))


def _glance(look: Look) -> NDArray[np.float32]:
    """The probability over the whole pane, from both paths where each has its own."""
    logits, rough = look.outline(look.pane.view), look.rough()
    return np.asarray(expit(logits) if rough is None else (expit(logits) + expit(rough)) / 2)


def _patches(square: NDArray[np.float32], *, is_there: bool) -> list[_Patch]:
    """The likely places, surest first.

    Args:
        is_there: A lesion is taken to be there, so the likeliest place counts however faint it is.
    """
    bar = min(0.5, square.max() / 2) if is_there else 0.5
    pieces, count = ndimage.label(square > bar, EIGHT_NEIGHBOURS)
    peaks = np.atleast_1d(ndimage.maximum(square, pieces, np.arange(1, count + 1)))
    return [_Patch(square, pieces == k + 1, peaks[k]) for k in np.argsort(-peaks)[:_MOST_LESIONS]]
