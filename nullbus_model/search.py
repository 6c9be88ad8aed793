"""Find every lesion in a pane when nothing points at one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import expit

from nullbus_model.outline import Outline, refine
from nullbus_model.pane import Look
from nullbus_model.place import Place, best_described
from nullbus_model.prompt import Prompt, pixel_at
from nullbus_model.segmentation import EIGHT_NEIGHBOURS, Segmentation, number_lesions
from nullbus_model.terms import TERMS
from nullbus_model.view import View, enclosing, resize

# A further lesion must be at least this sure, beside the surest; less so if words for place will choose,
# and more so if it was searched for on each side, which also brings out false ones.
_RUNNER_UP, _RUNNER_UP_FOR_WORDS, _RUNNER_UP_FOR_SIZE = 0.95, 0.85, 0.98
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

    def overlaps(self, other: "_Patch") -> bool:
        shared = np.sum(self.inside & other.inside)
        return bool(shared > _SAME_LESION * min(self.inside.sum(), other.inside.sum()))


def segment_unpointed(looks: Sequence[Look], prompt: Prompt, shape: tuple[int, int]) -> Segmentation:
    """Every pane's lesions, less those under exclude points; or the one that words for place or size name."""
    words = looks[0].place_words
    found = [_search(look, expected=bool(words)) for look in looks]
    excluded = tuple(pixel_at(point, shape) for point in prompt.exclude)
    # Words draw a lesion even in a normal pane. Beside a pane that has one, only a word for its side may.
    abnormal = [] if {"left", "right"} & set(words) else [one for one in found if one.presence >= 0.5]
    lesions = [lesion for findings in abnormal or found for lesion in findings.lesions]
    lesions = [(outline, sure) for outline, sure in lesions if not any(map(outline.covers, excluded))]
    layers = [findings.hints for findings in found]
    if words and lesions:
        tissue = View(*map(int, enclosing([look.pane.view.box for look in looks])))
        places = [Place.of(outline.inside, tissue.window(outline.view.box)) for outline, _ in lesions]
        lesions, layers = [lesions[best_described(places, words)]], []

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

    squares, runner_up = [square], _RUNNER_UP_FOR_WORDS if expected else _RUNNER_UP
    if {TERMS[word].category for word in look.place_words} == {"size"}:
        # A size is judged beside the other lesions, and the network finds those best when told where to look.
        squares += [_glance(look.told(side)) for side in ("left", "right")]
        runner_up = _RUNNER_UP_FOR_SIZE
    patches = _patches(squares, is_there=presence is not None)
    lesions, hints = [], np.minimum(square, _HINT)
    for patch in patches:
        if not look.can_crop:
            outline = Outline(whole, patch.square * ndimage.maximum_filter(patch.inside, 5))
        elif patch.peak >= runner_up * patches[0].peak:
            outline = refine(look, Outline(whole, patch.inside.astype(np.float32)), Prompt())
            hints[ndimage.maximum_filter(patch.inside | (outline.on(whole) > 0.1), 9)] = 0
        else:
            break
        lesions.append((outline, float(patch.square[patch.inside].mean()) * outline.sharpness))
    return Findings(lesions, Outline(whole, hints), float(square.max()) if presence is None else presence)


def _glance(look: Look) -> NDArray[np.float32]:
    """The probability over the whole pane, from both paths where each has its own."""
    logits, rough = look.outline(look.pane.view), look.rough()
    return np.asarray(expit(logits) if rough is None else (expit(logits) + expit(rough)) / 2)


def _patches(squares: Sequence[NDArray[np.float32]], *, is_there: bool) -> list[_Patch]:
    """The likely places, surest first. One that several squares show is given once.

    Args:
        is_there: A lesion is taken to be there, so the likeliest place counts however faint it is.
    """
    found = []
    for square in squares:
        bar = min(0.5, square.max() / 2) if is_there else 0.5
        pieces, count = ndimage.label(square > bar, EIGHT_NEIGHBOURS)
        peaks = np.atleast_1d(ndimage.maximum(square, pieces, np.arange(1, count + 1)))
        found += [_Patch(square, pieces == k + 1, peaks[k]) for k in np.argsort(-peaks)[:_MOST_LESIONS]]
    kept: list[_Patch] = []
    for patch in sorted(found, key=lambda patch: -patch.peak):
        if not any(map(patch.overlaps, kept)):
            kept.append(patch)
    return kept[:_MOST_LESIONS]
