"""Which lesion, pane or side of a pane the words for place and size name."""

import math
from collections.abc import Sequence
from dataclasses import replace

from nullbus_model.outline import Outline
from nullbus_model.place import Place, best_described
from nullbus_model.terms import TERMS
from nullbus_model.view import View

# A side of a pane is a little over half of it.
_SIDE = 0.56


def named_outline(outlines: Sequence[Outline], frame: View, words: Sequence[str]) -> tuple[int, Place]:
    """The index of the outline that suits the words best, and its place in the frame."""
    places = [Place.of(outline.inside, frame.window(outline.view.box)) for outline in outlines]
    index = best_described(places, words)
    return index, places[index]


def is_named(pane: View, tissue: View, words: Sequence[str]) -> bool:
    """Whether a word for place says where the pane lies. A size names no pane."""
    top, left, bottom, right = tissue.window(pane.box)
    _, *place = Place((top + bottom) / 2, (left + right) / 2, size=1).words
    return any(word in words for word in place)


def sides_to_search(pane: View, known: Sequence[Outline], words: Sequence[str]) -> list[View]:
    """Those that the words name, where the best lesion so far does not lie. A size alone needs both."""
    tall, wide = (math.ceil(_SIDE * side) for side in pane.shape)
    sides = {
        "left": replace(pane, right=pane.left + wide),
        "right": replace(pane, left=pane.right - wide),
        "top": replace(pane, bottom=pane.top + tall),
        "bottom": replace(pane, top=pane.bottom - tall),
    }
    if {TERMS[word].category for word in words} == {"size"}:
        return [sides["left"], sides["right"]]
    met = named_outline(known, pane, words)[1].words if known else ()
    return [view for name, view in sides.items() if name in words and name not in met]
