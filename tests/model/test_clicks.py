"""A click is obeyed, and harms nothing far from it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.draw import disk

from nullbus_model import Prompt, Region
from nullbus_model.phantom import Mass, speckle_phantom
from nullbus_training.metrics import dice

IMAGE, TRUTH = speckle_phantom()
POINTS = st.lists(st.tuples(st.integers(0, 419), st.integers(0, 539)), min_size=1, max_size=6, unique=True)


def painted(mask, centre, radius, value):
    mask = mask.astype(bool)
    mask[disk(centre, radius)] = value
    return mask


@settings(max_examples=15)
@given(points=POINTS, included=st.integers(0, 6), with_mask=st.booleans())
def test_every_click_is_obeyed_at_any_threshold(segmenter, points, included, with_mask):
    include, exclude = points[:included], points[included:]
    result = segmenter.segment(IMAGE, Prompt(include=include, exclude=exclude, mask=TRUTH * with_mask))
    for labels in (result.labels, result.at_threshold(0.05).labels, result.at_threshold(0.95).labels):
        assert all(labels[point] for point in include)
        assert not any(labels[point] for point in exclude)


def test_a_correction_mends_its_side_and_leaves_the_far_side_to_the_pixel(segmenter):
    dented = painted(TRUTH, (176, 230), 30, False)
    by_hand = painted(dented, (176, 385), 14, True)
    result = segmenter.segment(IMAGE, Prompt(mask=by_hand, include=[(176, 245)]))
    assert result.labels[(TRUTH > 0) & ~dented].mean() > 0.8
    for threshold in (0.1, 0.5, 0.9):
        assert np.array_equal(result.at_threshold(threshold).labels[:, 360:] > 0, by_hand[:, 360:])


def test_an_exclude_click_takes_off_a_bulge(segmenter):
    bulging = painted(TRUTH, (250, 300), 38, True)
    labels = segmenter.segment(IMAGE, Prompt(mask=bulging, exclude=[(265, 300)])).labels
    assert dice(TRUTH > 0, labels > 0) > 0.95


def test_a_click_in_the_middle_of_a_wrong_part_takes_all_of_it_off(segmenter):
    image, long = speckle_phantom(masses=[Mass((0.42, 0.5), (0.12, 0.3))])
    labels = segmenter.segment(image, Prompt(mask=long, include=[(176, 170)], exclude=[(176, 330)])).labels
    assert not labels[:, 345:].any()
    assert np.array_equal(labels[:, :200], long[:, :200])


def test_a_click_just_outside_a_plain_edge_trims_to_that_edge(segmenter):
    swollen = painted(TRUTH, (240, 300), 60, True)
    labels = segmenter.segment(IMAGE, Prompt(mask=swollen, include=[(176, 300)], exclude=[(238, 300)])).labels
    assert dice(TRUTH > 0, labels > 0) > 0.93


@pytest.mark.parametrize(
    ("include", "exclude"), [((120, 290), (143, 290)), ((176, 221), (176, 246)), ((176, 221), (145, 280))]
)
def test_a_click_that_mended_an_edge_does_not_turn_the_next_against_the_lesion(segmenter, include, exclude):
    mended = segmenter.segment(IMAGE, Prompt(mask=TRUTH, include=[include])).labels
    for mask in (mended, TRUTH):
        labels = segmenter.segment(IMAGE, Prompt(mask=mask, include=[include], exclude=[exclude])).labels
        assert labels[TRUTH > 0].mean() > 0.8


@pytest.mark.parametrize("include", [[], [(176, 300)]])
def test_a_click_on_a_leak_that_is_larger_than_the_lesion_keeps_the_lesion(segmenter, include):
    leaking = painted(TRUTH, (300, 300), 90, True)
    labels = segmenter.segment(IMAGE, Prompt(mask=leaking, include=include, exclude=[(251, 301)])).labels
    assert labels[TRUTH > 0].mean() > 0.9


def test_a_click_far_from_the_mask_does_not_flood_the_tissue_between(segmenter):
    image, truth = speckle_phantom(masses=[Mass((0.4, 0.25), (0.09, 0.1)), Mass((0.45, 0.75), (0.08, 0.08))])
    labels = segmenter.segment(image, Prompt(mask=truth == 1, include=[(189, 405)])).labels
    assert not labels[:, 220:330].any()


def test_a_mask_alone_is_fitted_to_the_image(segmenter):
    shifted = np.roll(TRUTH > 0, (8, 14), axis=(0, 1))
    assert (
        dice(TRUTH > 0, segmenter.segment(IMAGE, Prompt(mask=shifted)).labels > 0)
        > dice(TRUTH > 0, shifted) + 0.05
    )


def test_a_painted_piece_and_a_hole_beside_a_click_stay(segmenter):
    dented = painted(TRUTH, (176, 230), 30, False)
    by_hand = painted(painted(dented, (120, 215), 8, True), (176, 285), 7, False)
    labels = segmenter.segment(IMAGE, Prompt(mask=by_hand, include=[(176, 245)])).labels
    assert labels[disk((120, 215), 8)].all()
    assert not labels[disk((176, 285), 7)].any()
    filled = segmenter.segment(IMAGE, Prompt(mask=by_hand, include=[(176, 285)])).labels
    assert filled[disk((176, 285), 7)].all()


def test_fitting_a_mask_of_two_pieces_keeps_both(segmenter):
    image, truth = speckle_phantom(masses=[Mass((0.4, 0.35), (0.09, 0.1)), Mass((0.45, 0.65), (0.11, 0.12))])
    labels = segmenter.segment(image, Prompt(mask=truth)).labels
    assert min(labels[truth == number].mean() for number in (1, 2)) > 0.7


def test_a_mask_is_not_cut_at_the_edge_of_its_pane(segmenter):
    result = segmenter.segment(IMAGE, Prompt(mask=TRUTH), regions=[Region((0, 0, 420, 330))])
    assert dice(TRUTH > 0, result.labels > 0) > 0.9


def test_clicking_a_stray_spot_away_leaves_no_ring_around_the_click(segmenter):
    spot = painted(np.zeros_like(TRUTH), (340, 100), 4, True)
    labels = segmenter.segment(IMAGE, Prompt(mask=spot, exclude=[(340, 100)])).labels
    assert not labels[339:342, 99:102].any()
