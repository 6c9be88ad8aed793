"""Choosing among lesions, with a stand-in network whose answers are known."""

import numpy as np
import pytest

from nullbus_model import Prompt
from nullbus_model.pane import Pane
from nullbus_model.search import segment_unpointed
from nullbus_model.view import View

SHAPE = (100, 200)
WHOLE = View(0, 0, *SHAPE)
SMALL, LARGE = np.zeros((2, *SHAPE), bool)
SMALL[10:26, 16:40] = LARGE[60:95, 130:190] = True


class Distracted:
    """It is deaf to words, and sees the small lesion only where the large one is out of view."""

    size, can_crop = 128, True

    def __init__(self, *words, view=WHOLE, presence=0.9):
        self.place_words = list(words)
        self.pane = Pane(view, np.ones(view.shape, np.float32), None, presence)

    def rough(self):
        return None

    def outline(self, view, maps=None):
        seen = LARGE if LARGE[view.slices].any() else SMALL
        return 16 * view.take(seen, self.size) - 8


def chosen(looks, *, sure_of_sides=0.9, exclude=()):
    sides = []

    def look_at(view):
        sides.append(view)
        return Distracted(view=view, presence=sure_of_sides)

    result = segment_unpointed(looks, Prompt(exclude=exclude), SHAPE, look_at)
    assert len(result.confidence) == 1
    (name,) = (
        name for name, mask in (("small", SMALL), ("large", LARGE)) if result.labels[mask].mean() > 0.9
    )
    return name, len(sides)


@pytest.mark.parametrize(
    ("words", "meant", "sides"),
    [
        ([], "large", 0),
        (["right"], "large", 0),
        (["small", "bottom", "right"], "large", 0),
        (["left"], "small", 1),
        (["top"], "small", 1),
        (["small"], "small", 2),
        (["large"], "large", 2),
    ],
)
def test_a_side_is_seen_alone_only_where_the_words_need_it(words, meant, sides):
    assert chosen([Distracted(*words)]) == (meant, sides)


def test_an_outline_that_is_clicked_away_does_not_satisfy_the_words():
    assert chosen([Distracted("top", "right")], exclude=[(75, 160)]) == ("small", 2)


def test_a_doubtful_side_does_not_take_the_place_of_a_plain_lesion():
    assert chosen([Distracted("left")], sure_of_sides=0.6) == ("large", 1)


@pytest.mark.parametrize(
    ("words", "meant"),
    [(["small"], "large"), (["top"], "large"), (["small", "top", "right"], "large"), (["left"], "small")],
)
def test_beside_a_pane_with_a_lesion_only_its_own_side_names_a_normal_pane(words, meant):
    normal = Distracted(*words, view=View(0, 0, 100, 100), presence=0.1)
    assert chosen([normal, Distracted(*words, view=View(0, 100, 100, 200))]) == (meant, 0)
