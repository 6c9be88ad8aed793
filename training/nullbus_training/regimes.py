"""The ways in which a model is prompted when it is scored. Each yields rows for the per-image table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from nullbus_model.place import Place
from nullbus_model.prompt import Point, Prompt, pixel_at
from nullbus_model.segmentation import Segmentation
from nullbus_training import scenes
from nullbus_training.metrics import dice, score_mask
from nullbus_training.pointing import Mask, loose_box, next_click
from nullbus_training.sample import Sample

Row = dict[str, Any]
Segment = Callable[[ArrayLike, Prompt], Segmentation]

REPORTED_CLICKS = (1, 3, 5)
GOOD_DICE, MOST_CLICKS = 0.9, 20


@dataclass(frozen=True)
class Trial:
    """One held-out image, the model, and the other held-out samples."""

    sample: Sample
    grey: NDArray[np.float32]
    labels: NDArray[np.uint8]
    others: Sequence[Sample]
    segment: Segment
    random: Generator

    @property
    def largest(self) -> Mask:
        return np.asarray(self.labels == np.bincount(self.labels.ravel())[1:].argmax() + 1)

    def row(self, regime: str, prompt: Prompt, truth: Mask, grey: NDArray[np.float32] | None = None) -> Row:
        return _row(regime, truth, self.segment(self.grey if grey is None else grey, prompt))

    def another(self, suits: Callable[[Sample], object]) -> Sample | None:
        others = [other for other in self.others if other.group != self.sample.group and suits(other)]
        return others[self.random.integers(len(others))] if others else None


class Regime(Protocol):
    def __call__(self, trial: Trial, /) -> Iterator[Row]: ...


def _row(regime: str, truth: Mask, result: Segmentation) -> Row:
    scores = score_mask(truth, result.labels > 0)
    return {"regime": regime, **scores, "confidence": result.certainty, "presence": result.presence}


def no_prompt(trial: Trial) -> Iterator[Row]:
    yield trial.row("none", Prompt(), trial.labels > 0)


def text(trial: Trial) -> Iterator[Row]:
    """The table's words, where it has any, and another image's words in their place."""
    sample, truth = trial.sample, trial.labels > 0
    if sample.global_text:
        yield trial.row("global text", Prompt(global_text=sample.global_text), truth)
    if sample.local_text:
        yield trial.row("local text", Prompt(local_text=sample.local_text), truth)
    if sample.global_text or sample.local_text:
        wrong = trial.another(lambda other: other.dataset == sample.dataset and other.lesion_count)
        for regime, source in (("text", sample), ("shuffled text", wrong)):
            if source:
                yield trial.row(
                    regime, Prompt(global_text=source.global_text, local_text=source.local_text), truth
                )
    if sample.local_text and (
        wrong := trial.another(lambda other: other.local_text and other.local_text != sample.local_text)
    ):
        yield trial.row("wrong descriptors", Prompt(local_text=wrong.local_text), truth)


def place(trial: Trial) -> Iterator[Row]:
    """Words made from the true mask: they stand for a user who points."""
    words = Place.of(trial.largest).words
    yield trial.row("mask-derived words", Prompt(global_text=", ".join(words)), trial.largest)
    yield trial.row("mask-derived size", Prompt(global_text=words[0]), trial.largest)


def box(trial: Trial) -> Iterator[Row]:
    truth = trial.largest
    drawn = loose_box(truth, trial.random)
    yield trial.row("box", Prompt(box=drawn), truth)
    yield {"regime": "box's own ellipse", **score_mask(truth, scenes.box_ellipse(drawn, truth.shape))}


def clicks(trial: Trial, *, careless: bool = False) -> Iterator[Row]:
    """Each click goes deepest into the error, or anywhere well inside it. The last mask is fed back."""
    truth, name = trial.largest, "careless " if careless else ""
    mask, needed = np.zeros_like(truth), None
    points: dict[bool, list[Point]] = {True: [], False: []}
    obeyed = []
    for count in range(1, MOST_CLICKS + 1):
        if click := next_click(truth, mask, trial.random if careless else None):
            points[click[1]].append(click[0])
            result = trial.segment(trial.grey, Prompt(include=points[True], exclude=points[False], mask=mask))
            mask = result.labels > 0
            obeyed.append(
                all(mask[pixel_at(p, mask.shape)] == inside for inside in points for p in points[inside])
            )
        if count in REPORTED_CLICKS:
            yield _row(f"{count} {name}click{'s' * (count > 1)}", truth, result)
        needed = needed or (count if dice(truth, mask) >= GOOD_DICE else None)
        if needed and count >= max(REPORTED_CLICKS):
            break
    yield {
        "regime": f"{name}clicks to {GOOD_DICE:.2f}",
        "clicks": needed or MOST_CLICKS,
        "obeyed": float(all(obeyed)),
    }


def screen(trial: Trial) -> Iterator[Row]:
    grey, truth = scenes.on_screen(trial.grey, trial.labels > 0, trial.random)
    yield trial.row("on a screen", Prompt(), truth, grey)


def two_lesions(trial: Trial) -> Iterator[Row]:
    """The named lesion is chosen if the result covers more of it than of the other."""
    if trial.sample.lesion_count != 1 or not (partner := trial.another(lambda one: one.lesion_count == 1)):
        return
    grey, labels = partner.load()
    for name, join, places in (
        ("two lesions", scenes.side_by_side, ("lesion on the left", "lesion on the right")),
        ("two stacked lesions", scenes.stacked, ("lesion at the top", "lesion at the bottom")),
    ):
        picture, *masks = join((trial.grey, trial.labels > 0), (grey, labels > 0))
        pairs = {"place": list(zip(places, masks, strict=True))}
        small, large = sorted(masks, key=np.count_nonzero)
        if large.sum() >= 2 * small.sum():
            pairs["size"] = [("the small lesion", small), ("the large lesion", large)]
        for kind, pair in pairs.items():
            (words, named), (_, other) = pair[:: trial.random.choice([1, -1])]
            result = trial.segment(picture, Prompt(global_text=words))
            chosen = dice(named, result.labels > 0) > dice(other, result.labels > 0)
            yield _row(f"{name}, by {kind}", named, result) | {"chosen": float(chosen)}


def lesion_free(trial: Trial) -> Iterator[Row]:
    if (strip := scenes.beside_lesions(trial.grey, trial.labels > 0)) is not None:
        yield trial.row("lesion-free strip", Prompt(), np.zeros(strip.shape, bool), strip)


# name -> (regime, the prompt that a model must take for it, whether it needs a lesion)
REGIMES: dict[str, tuple[Regime, str | None, bool]] = {
    "none": (no_prompt, None, False),
    "text": (text, "global_text", True),
    "place": (place, "global_text", True),
    "box": (box, "box", True),
    "clicks": (clicks, "include", True),
    "careless": (partial(clicks, careless=True), "include", True),
    "screen": (screen, None, True),
    "two": (two_lesions, "global_text", True),
    "free": (lesion_free, None, True),
}
