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
from nullbus_model.view import View, enclosing, resize

# A further lesion must be at least this sure, beside the surest; less so if words will choose among them.
_RUNNER_UP, _RUNNER_UP_FOR_WORDS = 0.95, 0.85
_MOST_LESIONS = 8
# What is only hinted at stays just under the default threshold.
_HINT = 0.49


@dataclass(frozen=True)
class Findings:
    """Each lesion with its confidence, and what else the pane hints at, which a low threshold brings out."""

    lesions: list[tuple[Outline, float]]
    hints: Outline
    presence: float


def segment_unpointed(looks: Sequence[Look], prompt: Prompt, shape: tuple[int, int]) -> Segmentation:
    """Every pane's lesions, less those under exclude points; or the one that words for place or size name."""
    words = looks[0].place_words
    found = [_search(look, expected=bool(words)) for look in looks]
    excluded = tuple(pixel_at(point, shape) for point in prompt.exclude)
    lesions = [lesion for findings in found for lesion in findings.lesions]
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
    logits, rough = look.outline(whole), look.rough()
    square: NDArray[np.float32] = expit(logits) if rough is None else (expit(logits) + expit(rough)) / 2
    peak = float(square.max())
    if presence is None:
        presence, bar = peak, 0.5
    elif presence < 0.5 and not expected:
        return Findings([], Outline(whole, square * np.float32(_HINT * 2 * presence)), presence)
    else:
        bar = min(0.5, peak / 2)

    pieces, count = ndimage.label(square > bar, EIGHT_NEIGHBOURS)
    sureness = np.atleast_1d(ndimage.maximum(square, pieces, np.arange(1, count + 1)))
    lesions, hints = [], np.minimum(square, _HINT)
    for index in np.argsort(-sureness)[:_MOST_LESIONS]:
        piece = pieces == index + 1
        if not look.can_crop:
            outline = Outline(whole, square * ndimage.maximum_filter(piece, 5))
        elif sureness[index] >= (_RUNNER_UP_FOR_WORDS if expected else _RUNNER_UP) * peak:
            outline = refine(look, Outline(whole, piece.astype(np.float32)), Prompt())
            hints[ndimage.maximum_filter(piece | (outline.on(whole) > 0.1), 9)] = 0
        else:
            break
        lesions.append((outline, float(square[piece].mean()) * outline.sharpness))
    return Findings(lesions, Outline(whole, hints), presence)
