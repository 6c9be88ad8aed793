"""Choosing among lesions, with a stand-in network whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest

from nullbus_model import Prompt
from nullbus_model.pane import Pane
from nullbus_model.search import segment_unpointed
from nullbus_model.view import View

SIZE = 64
SMALL, LARGE = np.zeros((2, SIZE, SIZE), bool)
SMALL[10:16, 6:12] = LARGE[20:50, 30:60] = True


class Distracted:
    """It sees only the large lesion, unless it is told to look on the left."""

    size, can_crop = SIZE, False
    pane = Pane(View(0, 0, SIZE, SIZE), np.ones((SIZE, SIZE), np.float32), None, 0.9)

    def __init__(self, *words):
        self.place_words = list(words)

    def told(self, text):
        return Distracted(text)

    def rough(self):
        return None

    def outline(self, view):
        return np.where(SMALL if "left" in self.place_words else LARGE, 8, -8).astype(np.float32)


@pytest.mark.parametrize(
    ("words", "meant"),
    [(["small"], SMALL), (["large"], LARGE), (["small", "right"], LARGE), ([], LARGE)],
)
def test_a_size_alone_is_judged_among_the_lesions_of_both_sides(words, meant):
    result = segment_unpointed([Distracted(*words)], Prompt(), (SIZE, SIZE))
    np.testing.assert_array_equal(result.labels, meant)
    assert len(result.confidence) == 1


@pytest.mark.parametrize(("word", "side"), [("small", 1), ("top", 1), ("right", 1), ("left", 0)])
def test_beside_a_pane_with_a_lesion_only_its_own_side_names_a_normal_pane(word, side):
    normal, abnormal = Distracted(word), Distracted(word)
    normal.outline = lambda view: np.where(SMALL, 8, -8).astype(np.float32)
    normal.pane = replace(normal.pane, presence=0.1)
    abnormal.told = lambda text: Distracted()
    abnormal.pane = replace(abnormal.pane, view=View(0, SIZE, SIZE, 2 * SIZE))
    result = segment_unpointed([normal, abnormal], Prompt(), (SIZE, 2 * SIZE))
    np.testing.assert_array_equal(result.labels, np.hstack([SMALL & (side == 0), LARGE & (side == 1)]))
