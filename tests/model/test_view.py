import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from nullbus_model.outline import Outline
from nullbus_model.place import Place, best_described
from nullbus_model.view import View, bounding_box, resize

SIDES = st.integers(1, 900)
VIEWS = st.builds(lambda t, le, h, w: View(t, le, t + h, le + w), SIDES, SIDES, SIDES, SIDES)
PLACES = st.floats(-500, 2000)


@given(VIEWS, PLACES, PLACES)
def test_a_point_goes_to_the_square_and_back(view, row, column):
    assert view.to_image(view.to_square((row, column), 128), 128) == pytest.approx((row, column), abs=1e-6)


@given(VIEWS, PLACES, PLACES, SIDES, SIDES)
def test_a_crop_is_never_empty_nor_outside(view, top, left, height, width):
    crop = view.around((top, left, top + height, left + width))
    assert view.top <= crop.top < crop.bottom <= view.bottom
    assert view.left <= crop.left < crop.right <= view.right


@given(*[st.integers(1, 60)] * 4)
def test_resizing_agrees_with_pillow(height, width, rows, columns):
    image = np.random.default_rng(0).random((height, width), np.float32)[::-1]
    expected = Image.fromarray(image).resize((columns, rows), Image.Resampling.BILINEAR)
    assert resize(image, (rows, columns)) == pytest.approx(np.array(expected), abs=1e-4)


def test_a_box_and_its_mask_are_drawn_in_one_place():
    mask = np.zeros((200, 400), bool)
    mask[60:100, 150:300] = True
    maps = View(20, 100, 180, 400).prompt_maps(64, box=bounding_box(mask), mask=mask, include=[(79.5, 224.5)])
    assert np.array_equal(maps[4] > 0.5, maps[5] > 0.5)
    assert Place.of(maps[0] > 0.3).down == pytest.approx(Place.of(maps[5] > 0.5).down, abs=0.01)
    assert not maps[2:4].any()


def test_an_outline_keeps_its_place_from_view_to_view():
    mask = np.zeros((200, 400), bool)
    mask[60:100, 150:300] = True
    first, second = View(0, 0, 200, 400), View(40, 120, 130, 330)
    moved = Outline(second, Outline(first, first.take(mask, 128)).on(second))
    assert bounding_box(moved.draw(np.zeros(mask.shape, np.float32)) > 0.5) == bounding_box(mask)


def test_place_words_describe_and_compare():
    near, far = Place(0.2, 0.1, 0.1), Place(0.5, 0.3, 0.4)
    assert near.words == ("small", "top", "left")
    assert far.words == ("large", "left")
    assert [best_described([near, far], [word]) for word in ("left", "right", "centre", "small")] == [
        0,
        1,
        1,
        0,
    ]
