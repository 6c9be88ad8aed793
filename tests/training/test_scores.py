import math

import numpy as np
import pytest

from nullbus_training.intervals import difference, estimate
from nullbus_training.metrics import score_mask
from nullbus_training.pointing import next_click
from nullbus_training.scores import as_table, headline, read_scores, summarise, write_scores
from tests.training.tiny import phantom, save


def square(left=20):
    mask = np.zeros((100, 100), bool)
    mask[40:60, left : left + 20] = True
    return mask


def table(dices, per_patient=1, **columns):
    return as_table(
        {"image": f"s/{k}", "dataset": "s", "label": "benign", "group": str(k // per_patient)}
        | {"regime": "none", "dice": dice, "has_lesion": 1, "has_mask": 1}
        | {name: values[k] for name, values in columns.items()}
        for k, dice in enumerate(dices)
    )


def test_a_square_moved_by_a_quarter_of_its_side():
    assert score_mask(square(), square(25)) == pytest.approx(
        {"has_lesion": 1, "has_mask": 1, "dice": 0.75, "iou": 0.6, "fpr": 100 / 9600, "fnr": 0.25}
        | {"class_mean_dice": (0.75 + 9500 / 9600) / 2, "hd95_px": 5, "diameter_error_px": 0}
        | {"lesion_share": 0.04}
    )


def test_a_missed_lesion_counts_and_a_normal_image_has_no_dice():
    nothing = np.zeros((100, 100), bool)
    missed = score_mask(square(), nothing)
    assert (missed["dice"], missed["fnr"], missed["hd95_px"]) == (0, 1, math.hypot(100, 100))
    assert missed["diameter_error_px"] == pytest.approx(math.hypot(20, 20), abs=1)
    assert score_mask(nothing, square()) == {"has_lesion": 0, "has_mask": 1}


def test_the_next_click_goes_into_the_larger_error():
    (row, column), include = next_click(square(), square() & square(28) | square(70))
    assert not include
    assert (row, column) == pytest.approx((49.5, 79.5), abs=1)
    assert next_click(square(), square()) is None


def test_the_summary_has_the_auroc_and_calipers_apart():
    scores = table([0.9, 0.8, 0.6, 0.1], confidence=[0.9, 0.4, 0.5, 0.1], calipers=[1, 1, 0, 0])
    summary = summarise(scores).set_index("dataset")
    assert summary.auroc["s"] == 0.75
    assert summary.dice.to_dict() == pytest.approx({"s": 0.6, "s, calipers": 0.85, "s, clean": 0.35})
    assert headline(scores) == {
        "Held-out images": 4,
        "Dice, no prompt": 0.6,
        "Share of lesions given no mask": 0,
    }


def test_scores_are_read_back_as_they_were_written(tmp_path):
    scores = table([0.125, 1, None], hd95_px=[12.345, 3.0, None])
    write_scores(tmp_path / "t.csv", scores)
    assert read_scores(tmp_path / "t.csv").equals(scores)


def test_intervals_resample_patients_and_not_images():
    dices = np.random.default_rng(0).normal(0.8, 0.1, 100)
    single, repeated = estimate(table(dices), "dice"), estimate(table(dices.repeat(9), per_patient=9), "dice")
    width = 2 * 1.96 * dices.std() / 10
    assert single.high - single.low == pytest.approx(width, rel=0.1)
    assert repeated.high - repeated.low == pytest.approx(width, rel=0.1)
    assert estimate(table([0.5]), "dice").text() == "0.500"


def test_differences_are_paired_by_image():
    dices = np.random.default_rng(0).random(30)
    change = difference(table(dices + 0.01), table(dices[:20])[::-1], "dice")
    assert (change.low, change.mean, change.high, change.images) == pytest.approx((0.01, 0.01, 0.01, 20))


def test_another_methods_masks_are_scored_and_none_may_be_missing(command, clinic, samples, tmp_path):
    for seed, sample in enumerate(samples):
        mask = phantom(seed, seed < 10)[1] * np.uint8(seed != 0)
        path = save(tmp_path / f"theirs/fold_{seed % 2}/{sample.file_stem if seed % 2 else seed}.png", mask)
    arguments = ("evaluate", clinic, "--out", tmp_path / "theirs.csv", "--masks")
    assert not command(*arguments, tmp_path / "theirs").status
    assert sorted(read_scores(tmp_path / "theirs.csv").dice.dropna()) == [0] + [1] * 9
    path.unlink()
    assert "has no mask for clinic/images/10.png" in command(*arguments, tmp_path / "theirs").err
    assert "is the true mask" in command(*arguments, clinic.parent / "masks").err


def test_a_users_table_is_never_written_over(command, clinic):
    before = clinic.read_bytes()
    assert "not a table of scores" in command("evaluate", clinic, "--out", clinic).err
    assert clinic.read_bytes() == before
