"""A workspace of format 1 opens with all that it holds, and work on it can go on."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from nullbus_model import Prompt
from nullbus_model.scan import Region
from nullbus_model.workspace import Position, State, Workspace, add_scans, agreement, relink
from nullbus_model.workspace.handover import export_workspace
from nullbus_model.workspace.masks import MaskFolder
from nullbus_model.workspace.names import reader_key
from nullbus_model.workspace.summary import set_aside, write_summary
from nullbus_training.datasets.reviewed import read_reviewed
from nullbus_training.held_out import hold_out
from tests.workspace.studies import snapshot, table

STILL, CLIP, NORMAL = "094772aaa3898b84", "d2efaca24b72f47e", "21f8cd54314a0c42"
REPLACED, REPLACEMENT = "42810e15986399c5", "afdee5c9fa72f311"


def block(top, left, number=1):
    labels = np.zeros((48, 64), np.int32)
    labels[top : top + 10, left : left + 20] = number
    return labels


@pytest.fixture
def folder(tmp_path):
    ignore = shutil.ignore_patterns("model.safetensors")
    return shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "copy", ignore=ignore)


@pytest.fixture(params=["as released", "handed on"])
def workspace(request, folder):
    if request.param == "as released":
        return Workspace.open(folder / "study")
    assert not export_workspace(Workspace.open(folder / "study"), folder / "handed on").failures
    return Workspace.open(folder / "handed on")


def review(workspace, case_id, reader, **options):
    return workspace.review(workspace.case(case_id), reader, **options)


def test_scans_calibration_and_patients(workspace):
    cases = workspace.cases()
    assert [(c.id, c.file, c.kind, c.shape, c.spacing_mm, c.patient, c.patient_from) for c in cases] == [
        (REPLACEMENT, "changed.png", "still", (1, 48, 64), None, "4fe2a6cb2de10b94", "content"),
        (NORMAL, "later/normal.png", "still", (1, 48, 64), (0.08, 0.08), "58e1ec8f0833f82e", "folder"),
        (STILL, "P1/still.png", "still", (1, 48, 64), (0.1, 0.2), "49ee69096c82cd19", "user"),
        (CLIP, "P2/clip.dcm", "clip", (7, 48, 64), (0.06, 0.08), "8e7d5b4fe011ab29", "header"),
    ]
    assert workspace.patient_key("17") == workspace.case(STILL).patient
    assert workspace.case(CLIP).regions == (Region((4, 8, 44, 60), (0.06, 0.08)),)
    for case in cases:
        scan = workspace.read_scan(case)
        assert (scan.shape, scan.spacing_mm) == (case.shape, case.spacing_mm)
    assert workspace.damaged() == []


def test_proposals_with_their_prompts(workspace):
    made = review(workspace, STILL, None, start="model")
    assert_array_equal(made.labels(), block(15, 25) + block(30, 2, 2))
    proposal = made.proposal()
    assert (proposal.model, proposal.confidence, proposal.certainty) == ("first", (0.75, 0.5), 0.5)
    assert (proposal.ignored, proposal.time) == (("shiny",), "2027-01-02T15:26:06.333+00:00")
    prompt = Prompt(
        global_text="small, upper left",
        local_text="oval, shiny",
        box=(12, 20.5, 28, 48),
        include=[(20, 30)],
        exclude=[(40, 5.5)],
        mask=block(14, 24),
    )
    assert proposal.made_by(SimpleNamespace(sha256="1" * 64), prompt, 0.4)

    imported = review(workspace, STILL, None)
    assert_array_equal(imported.labels(), block(14, 24))
    assert (imported.proposal().origin, imported.proposal().files) == ("imported", ("still_mask.png",))
    clip = review(workspace, CLIP, None)
    assert_array_equal(
        [clip.labels(frame) for frame in range(6)], [block(10, 10), *(block(15, 21 + n) for n in range(5))]
    )
    assert clip.labels(6) is None
    assert not review(workspace, NORMAL, None).labels().any()
    assert [status.certainty for status in workspace.statuses()] == [None, 0.8, 0.5, 0.6]


def test_each_readers_work(workspace):
    assert workspace.readers() == ["Ravi", "Zoë"]
    states = {name: [list(s.states) for s in workspace.statuses(name)] for name in workspace.readers()}
    assert states["Zoë"] == [
        ["unseen"],
        ["proposed"],
        ["corrected"],
        ["accepted", "corrected", "no lesion", "draft", "flagged", "proposed", "unseen"],
    ]
    assert states["Ravi"][2:] == [
        ["accepted"],
        ["accepted", "accepted", "skipped", *["proposed"] * 3, "unseen"],
    ]

    still = review(workspace, STILL, "ZOË")
    assert_array_equal(still.labels(), block(17, 24) + block(32, 2, 300))
    decision = still.decision()
    assert (decision.reader, decision.time) == ("Zoë", "2027-01-02T15:26:06.558+00:00")
    assert (decision.note, decision.descriptors) == ("=2 masses", {1: "oval", 300: "овал"})
    assisted_by = {"model": "second", "model_sha256": "2" * 64, "prompt": {"include": [[35, 10]]}}
    assert (decision.assisted_by, decision.started_from.origin) == (assisted_by, "imported")
    assert_array_equal(review(workspace, STILL, "Ravi").labels(), block(15, 25) + block(30, 2, 2))

    clip = review(workspace, CLIP, "Zoë")
    drawn = [block(15, 20), block(18, 21), block(0, 0, 0), block(19, 23), block(15, 24)]
    assert_array_equal([clip.labels(frame) for frame in range(5)], drawn)
    assert (clip.decision(4).note, clip.decision(4).mask) == ("Rib shadow?", None)
    assert agreement(workspace, "Zoë", "Ravi").mean_dice == pytest.approx(0.827, abs=0.001)


def test_history(workspace):
    assert_array_equal(review(workspace, STILL, "Zoë").previous_labels(), block(16, 24))
    clip = review(workspace, CLIP, "Zoë")
    assert (clip.decision(0).started_from.model, clip.proposal(0).model) == ("first", "second")

    own = MaskFolder(workspace.case_folder(clip.case) / reader_key("Zoë"))
    (conflict,) = own.read()["conflicts"]
    assert conflict["frame"] == 1
    assert_array_equal(own.labels(conflict["mask"]), block(20, 21))

    assert workspace.case(REPLACED).replaced
    assert_array_equal(review(workspace, REPLACED, "Zoë").labels(), block(5, 5))
    assert "changed.png" in set_aside(workspace)[0]


def test_the_held_out_patient_stays_so(workspace):
    samples = read_reviewed(workspace, reader="Zoë").samples
    held = hold_out(workspace, samples, eligible=())
    assert {sample.group_key for sample in samples if sample.group in held} == {workspace.case(STILL).patient}


def test_looking_writes_nothing_and_adding_again_finds_the_same_cases(folder):
    before, workspace = snapshot(folder / "study"), Workspace.open(folder / "study")
    assert (workspace.position("Zoë"), workspace.position("Ravi")) == (Position(CLIP, 3), Position(STILL, 0))
    assert len(workspace.statuses()) == 4
    assert snapshot(folder / "study") == before
    assert {case.id for case in add_scans(workspace, [folder / "scans"]).cases} == {REPLACEMENT, STILL, CLIP}


def test_the_table_is_made_again_with_the_same_rows(folder):
    released = table(folder / "study" / "lesions.csv")
    assert write_summary(Workspace.open(folder / "study")) == []
    rows = table(folder / "study" / "lesions.csv")
    assert released[0].keys() <= rows[0].keys()
    same = ("case", "file", "frame", "lesion", "state", "reader", "confidence", "descriptors", "note", "time")
    same += ("patient", "origin", "model", "threshold", "local_text", "mask", "unit", "area_mm2")
    assert [[row[key] for key in same] for row in rows] == [[row[key] for key in same] for row in released]


def test_a_scan_that_is_saved_again_is_known_by_its_picture(folder):
    workspace, scan = Workspace.open(folder / "study"), folder / "scans" / "P1" / "still.png"
    with Image.open(scan) as image:
        image.save(scan.with_name("renamed.tif"))
    scan.unlink()
    assert relink(workspace, folder / "scans") == []
    assert workspace.scan_path(workspace.case(STILL)).name == "renamed.tif"


def test_work_goes_on(workspace):
    review(workspace, CLIP, "Zoë").save(3, block(21, 23), State.ACCEPTED)
    clip = review(Workspace.open(workspace.path), CLIP, "Zoë")
    assert clip.states()[:5] == ["accepted", "corrected", "no lesion", "corrected", "flagged"]
    assert_array_equal([clip.labels(3), clip.previous_labels(3)], [block(21, 23), block(19, 23)])
