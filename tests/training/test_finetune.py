import json
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from nullbus_model.checkpoint import read_card, read_model_info
from nullbus_model.grey import to_grey
from nullbus_model.phantom import speckle_phantom
from nullbus_model.segmentation import Segmentation
from nullbus_model.workspace import State, Workspace, add_scans
from nullbus_training.comparison import compare
from nullbus_training.datasets import find_pool
from nullbus_training.datasets.reviewed import read_reviewed
from nullbus_training.finetune import default_steps, finetune
from nullbus_training.held_out import hold_out
from nullbus_training.learner import NullbusLearner
from nullbus_training.scenes import on_screen
from nullbus_training.scores import as_table, read_scores
from tests.training.tiny import phantom, save


def review(workspace, seeds, state=State.ACCEPTED, lesion=True, reader="Zoë"):
    """Add a phantom for each seed, and save its true mask."""
    paths = [save(workspace.path.parent / f"scans/{seed}.png", phantom(seed, lesion)[0]) for seed in seeds]
    add_scans(workspace, paths)
    cases = {case.file: case for case in workspace.cases()}
    for seed in seeds:
        workspace.review(cases[f"{seed}.png"], reader).save(0, phantom(seed, lesion)[1], state)
    return [cases[f"{seed}.png"] for seed in seeds]


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path / "ward")


def test_only_reviewed_frames_are_data(workspace, learned):
    review(workspace, [1])
    review(workspace, [2], State.NO_LESION, lesion=False)
    review(workspace, [3], State.FLAGGED)
    accepted, _ = review(workspace, [4, 5], State.DRAFT, reader="Ravi")
    labels = phantom(4)[1].astype(np.int32)
    proposal = Segmentation(labels=labels, probability=labels.astype(np.float32), confidence=(0.9,))
    workspace.propose(accepted, {0: proposal}, model=read_model_info(learned))
    workspace.review(accepted, "Zoë").save(0, labels, State.ACCEPTED, descriptors={1: "oval"})
    review(workspace, [1], State.SKIPPED, reader="Ravi")
    found = [(s.name, s.label, s.unchanged, s.local_text) for s in find_pool([workspace.path]).samples]
    assert found == [
        ("1.png", "lesion", False, None),
        ("2.png", "normal", False, None),
        ("4.png", "lesion", True, "oval"),
    ]
    assert not read_reviewed(workspace, reader="Ravi").samples


def test_training_sees_the_tissue_and_not_the_screen(tmp_path):
    image, labels = speckle_phantom((240, 300))
    screen, truth = on_screen(to_grey(image), labels > 0, np.random.default_rng(0))
    save(tmp_path / "a.png", np.rint(screen * 255).astype(np.uint8))
    save(tmp_path / "a_mask.png", truth)
    (sample,) = find_pool([tmp_path]).samples
    ((grey, inside),) = sample.panes()
    assert sample.load()[0].shape == screen.shape
    assert grey.shape == pytest.approx(image.shape, abs=15)
    assert inside.sum() == labels.sum()


def test_held_out_patients_stay_so_as_the_workspace_grows_and_patients_are_named(workspace):
    def held():
        samples = read_reviewed(workspace).samples
        groups = hold_out(workspace, samples, eligible={sample.group for sample in samples})
        return {sample.name for sample in samples if sample.group in groups}

    review(workspace, range(5))
    (first,) = held()
    review(workspace, range(5, 15))
    later = held()
    assert first in later
    assert len(later) == 3
    other = next(case.file for case in workspace.cases() if case.file not in later)
    for case in workspace.cases():
        if case.file in (first, other):
            workspace.set_patient(case, "one woman")
    assert held() == later | {other}


def test_held_out_patients_that_a_new_model_has_seen_make_room_for_others(workspace):
    review(workspace, range(10))
    samples = read_reviewed(workspace).samples
    groups = {sample.group for sample in samples}
    first = hold_out(workspace, samples, eligible=groups)
    second = hold_out(workspace, samples, eligible=groups - first)
    assert first < second
    assert len(second - first) == 2

    review(workspace, range(10, 15))
    samples = read_reviewed(workspace).samples
    new = {sample.group for sample in samples} - groups
    assert len(hold_out(workspace, samples, eligible=new) & new) == 1


def test_the_panels_command_reports_in_json_and_a_second_round_builds_on_the_first(
    command, workspace, learned
):
    review(workspace, range(20, 26))
    out = workspace.path / "models"
    result = command("finetune", workspace.path, "--out", out, "--model", learned, "--steps", 2, "--json")
    *progress, last = map(json.loads, result.out.splitlines())
    shares = [line["progress"] for line in progress if line["message"]]
    assert not result.status
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert last["summary"][0] == "Learned from 4 reviewed frames."
    assert isinstance(last["improved"], bool)

    tuned = Path(last["model"])
    old, new = load_file(learned), load_file(tuned)
    changed = {name for name in old if not torch.equal(old[name], new[name])}
    assert "decoder.head.weight" in changed
    assert not [name for name in changed if any(part in name for part in ("text.", "blend", "modulation"))]
    assert set(read_card(tuned).trained_on) > set(read_card(learned).trained_on)

    review(workspace, range(26, 31))
    second = finetune(workspace.path, out, model=tuned, steps=1)
    assert second.model.name == "model-2.safetensors"
    first_held, then_held = (
        set(read_scores(out / f"{s}-new-scores.csv").image) for s in ("model", "model-2")
    )
    assert first_held < then_held
    trained_on = set(read_card(second.model).trained_on)
    assert {s.key for s in read_reviewed(workspace).samples if not s.marks & trained_on} == then_held


def test_scans_that_the_old_model_trained_on_give_no_verdict(workspace, learned, tmp_path):
    review(workspace, range(5))
    tuned = finetune(workspace.path, tmp_path / "out", model=learned, steps=1)
    assert not tuned.improved
    assert "no fair test" in tuned.summary[-1]


def test_too_few_patients_is_an_error_in_json(command, workspace, learned, tmp_path):
    review(workspace, [1])
    result = command("finetune", workspace.path, "--out", tmp_path / "out", "--model", learned, "--json")
    assert result.status == 1
    assert "at least 5 patients" in json.loads(result.out.splitlines()[-1])["error"]


def test_cancelling_leaves_no_model_and_does_not_pass_for_success(command, workspace, learned, monkeypatch):
    review(workspace, range(20, 25))
    monkeypatch.setattr(
        NullbusLearner, "on_train_batch_start", lambda *_: signal.raise_signal(signal.SIGTERM)
    )
    result = command(
        "finetune", workspace.path, "--out", workspace.path / "out", "--model", learned, "--json"
    )
    assert result.status == 128 + signal.SIGTERM
    assert not list((workspace.path / "out").iterdir())


def scores(drawn=0.7, accepted=1.0, clicks=0.9, false_alarm=0):
    rows = [("a", "none", drawn), ("b", "none", accepted), ("a", "3 clicks", clicks), ("c", "none", None)]
    rows += [("b", "3 clicks", accepted)]
    return as_table(
        {"image": image, "group": image, "dataset": "s", "regime": regime, "dice": dice}
        | {"has_lesion": dice is not None, "has_mask": dice is not None or false_alarm}
        for image, regime, dice in rows
    )


@pytest.mark.parametrize(
    ("new", "improved", "verdict"),
    [
        (scores(drawn=0.75, accepted=0.9), True, "may be chance"),
        (scores(drawn=0.702), False, "no real gain"),
        (scores(drawn=0.8, clicks=0.88), False, "clicks less well"),
        (scores(drawn=0.8, false_alarm=1), False, "false alarms"),
    ],
)
def test_the_verdict_rests_on_corrected_masks_clicks_and_normals(new, improved, verdict):
    comparison = compare(scores(), new, unchanged={"b"})
    assert comparison.improved is improved
    assert verdict in comparison.lines[-1]
    assert "accepted unchanged" in comparison.lines[2]


@pytest.mark.parametrize(("spread", "doubted"), [(0.0, False), (0.2, True)])
def test_a_loss_is_doubted_when_its_interval_holds_a_gain(spread, doubted):
    def patients(dices):
        return as_table(
            {
                "image": str(k),
                "group": str(k),
                "dataset": "s",
                "regime": "none",
                "dice": dice,
                "has_lesion": True,
            }
            for k, dice in enumerate(dices)
        )

    comparison = compare(patients([0.7] * 10), patients([0.69 - spread, 0.69 + spread] * 5), unchanged=())
    assert not comparison.improved
    assert ("may be chance" in comparison.lines[-1]) is doubted


def test_the_default_length_is_bounded_for_a_small_study_and_covers_a_large_one():
    assert [default_steps(images, 8) for images in (4, 40, 200, 1000)] == [16, 160, 160, 500]
