from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nullbus_training import augment
from nullbus_training.augment import Picture
from nullbus_training.examples import Examples
from nullbus_training.metrics import dice
from tests.training.tiny import TINY

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def spot(row=40, column=45):
    """A bright lesion, so that it cannot be confused with padding."""
    rows, columns = np.indices((120, 160))
    labels = (np.hypot(rows - row, (columns - column) / 1.5) < 14).astype(np.uint8)
    return Picture(np.where(labels, 0.9, 0.3).astype(np.float32), labels)


@given(seeds)
def test_a_moved_mask_stays_on_its_lesion(random):
    moved = augment.move(spot(), random)
    assert dice(moved.labels > 0, moved.grey > 0.6) > 0.97
    assert np.count_nonzero(moved.labels) == pytest.approx(np.count_nonzero(spot().labels), rel=0.1)


@given(seeds)
def test_a_pasted_lesion_is_labelled_and_leaves_the_first_alone(random):
    pasted = augment.paste_lesion(spot(), spot(60, 100), random)
    assert np.array_equal(pasted.labels == 1, spot().labels == 1)
    assert dice(pasted.labels > 0, pasted.grey > 0.65) > 0.93


@given(seeds)
def test_a_new_look_keeps_the_range_and_the_lesion(random):
    picture = augment.draw_calipers(Picture(augment.rescan(spot().grey, random), spot().labels), random)
    assert 0 <= picture.grey.min() <= picture.grey.max() <= 1
    assert picture.grey[picture.labels > 0].mean() > 1.3 * picture.grey[picture.labels == 0].mean()


def test_a_lesion_free_view_holds_no_lesion():
    assert not spot().labels[augment.lesion_free_view(spot().labels).slices].any()
    assert augment.lesion_free_view(spot(column=80).labels[:, 35:125]) is None


@given(seeds)
def test_a_mirror_shows_whole_lesions_each_with_its_own_number(random):
    mirrored = augment.mirror(spot(), random)
    assert np.array_equal(mirrored.labels > 0, mirrored.grey > 0.6)
    assert set(np.bincount(mirrored.labels.ravel())[1:]) == {np.count_nonzero(spot().labels)}


@given(seeds)
def test_a_shadow_falls_beside_the_lesion(random):
    shaded = augment.cast_shadow(spot(), random)
    assert shaded.grey[spot().labels > 0].min() > 0.8
    assert (shaded.grey <= spot().grey).all()


def test_each_view_of_an_example_has_its_target_on_the_dark_mass(samples):
    examples = Examples(samples[:4], TINY.network, TINY.recipe)
    torch.manual_seed(0)
    for example in (examples[index % 4] for index in range(20)):
        for image, target in (("whole", "found_target"), ("crop", "crop_target")):
            if example["has_lesion"]:
                inside = example[target] > 0.5
                assert np.median(example[image][inside]) < 0.7 * np.median(example[image][~inside])


def test_a_longer_epoch_repeats_every_image_and_favours_none(samples):
    named = [replace(sample, global_text=str(number)) for number, sample in enumerate(samples[:3])]
    recipe = TINY.recipe.model_copy(update={"augment": False, "place_words": False})
    examples = Examples(named, TINY.network, recipe, at_least=7)
    torch.manual_seed(0)
    assert len(examples) == 7
    assert [examples[index]["global_text"] for index in range(6)] == list("012012")
    assert {examples[6]["global_text"] for _ in range(12)} == set("012")
