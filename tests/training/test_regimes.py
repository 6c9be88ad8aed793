"""Each regime, with a stand-in for the model whose right score is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from nullbus_model.segmentation import Segmentation
from nullbus_training import regimes
from nullbus_training.regimes import Trial


def run(regime, samples, outline, seed=0):
    def segment(image, prompt):
        mask = outline(image, prompt)
        return Segmentation(labels=mask.astype(np.int32), probability=mask.astype(np.float32))

    trial = Trial(samples[0], *samples[0].load(), samples, segment, np.random.default_rng(seed))
    return {row["regime"]: row for row in regime(trial)}


def test_clicks_are_counted_until_the_outline_is_good(samples):
    truth = samples[0].load()[1] > 0
    rows = run(regimes.clicks, samples, lambda _, p: truth if len(p.include) > 1 else np.zeros_like(truth))
    assert [rows[name]["dice"] for name in ("1 click", "3 clicks", "5 clicks")] == [0, 1, 1]
    assert (rows["clicks to 0.90"]["clicks"], rows["clicks to 0.90"]["obeyed"]) == (2, 0)
    assert run(regimes.clicks, samples, lambda *_: np.zeros_like(truth))["clicks to 0.90"]["clicks"] == 20


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("listens", [True, False])
@pytest.mark.parametrize(
    ("name", "axis", "word"), [("two lesions", 1, "left"), ("two stacked lesions", 0, "top")]
)
def test_of_two_lesions_only_the_named_one_counts_as_chosen(samples, seed, listens, name, axis, word):
    def dark_half(image, prompt):
        in_first_half = np.indices(image.shape)[axis] < image.shape[axis] / 2
        return (ndimage.uniform_filter(image, 9) < 0.12) & (
            in_first_half == ((word in prompt.global_text) == listens)
        )

    assert run(regimes.two_lesions, samples, dark_half, seed)[f"{name}, by place"]["chosen"] == listens


@pytest.mark.parametrize("seed", range(4))
def test_wrong_descriptors_are_never_the_images_own(samples, seed):
    truth = samples[0].load()[1] > 0
    described = [replace(one, local_text="irregular" if one is samples[-1] else "oval") for one in samples]
    rows = run(regimes.text, described, lambda _, prompt: truth & (prompt.local_text == "oval"), seed)
    assert (rows["local text"]["dice"], rows["wrong descriptors"]["dice"]) == (1, 0)


def test_the_truth_moves_with_the_scan_onto_a_screen(samples):
    def darkest_patch_off_the_border(image, _):
        patches, _ = ndimage.label(ndimage.uniform_filter(image, 3) < 0.15)
        areas = np.bincount(patches.ravel())
        areas[[0, *patches[-1], *patches[0]]] = 0
        return patches == areas.argmax()

    assert run(regimes.screen, samples, darkest_patch_off_the_border)["on a screen"]["dice"] > 0.8
