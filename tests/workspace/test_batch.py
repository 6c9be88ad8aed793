import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from nullbus_model import Prompt, tissue
from nullbus_model.io.frames import Frames
from nullbus_model.phantom import speckle_phantom
from nullbus_model.workspace import State, add_scans
from nullbus_model.workspace.batch import Job, segment_cases
from nullbus_model.workspace.summary import write_summary
from tests.workspace.studies import OTHER_MODEL, CountingModel, block, table, write_scan


@pytest.fixture
def cases(workspace, tmp_path):
    for seed, (name, frames) in enumerate([("a.png", 1), ("b.tif", 40), ("c.png", 1)]):
        write_scan(tmp_path / "scans" / name, seed, frames)
    return add_scans(workspace, [tmp_path / "scans"]).cases


@pytest.mark.parametrize("batch_size", [1, 16])
def test_each_frame_gets_its_own_result(workspace, cases, batch_size):
    steps = list(segment_cases(workspace, CountingModel(), batch_size=batch_size))
    assert [step.case for step in steps if step.finished] == list(cases)
    assert [frame for step in steps for frame in step.frames] == [0, *range(40), 0]
    for case in cases:
        review = workspace.review(case, None)
        for frame, pixels in enumerate(workspace.read_scan(case).frames):
            np.testing.assert_array_equal(review.labels(frame), block(int(pixels[0, 0]) % 40))


def test_a_still_is_decoded_and_searched_once_and_measured_as_it_would_be_later(
    workspace, segmenter, tmp_path
):
    screen = np.pad(speckle_phantom()[0], 60)
    (tmp_path / "scans").mkdir()
    Image.fromarray(screen).save(tmp_path / "scans" / "a.png")
    (case,) = add_scans(workspace, [tmp_path / "scans"]).cases
    decode = mock.Mock(return_value=screen)
    scan = replace(workspace.read_scan(case), frames=Frames(tmp_path, 1, decode))
    with mock.patch.object(tissue, "find_tissue") as search_again:
        list(segment_cases(workspace, segmenter, [Job(case, scan=scan)]))
        write_summary(workspace)
    assert (decode.call_count, search_again.call_count) == (1, 0)
    assert workspace.case(case.id).picture_sha256

    rows = table(workspace.path / "lesions.csv")
    shutil.rmtree(workspace.path / "derived")
    write_summary(workspace)
    assert rows[0]["depth_px"] and table(workspace.path / "lesions.csv") == rows


def test_a_cancelled_run_keeps_its_frames_and_resumes(workspace, cases):
    model = CountingModel()
    run = segment_cases(workspace, model)
    next(run), next(run)
    run.close()
    assert 9 <= model.frames_run < 42
    assert sum(status.states.count(State.PROPOSED) for status in workspace.statuses()) == model.frames_run
    for _ in range(2):
        list(segment_cases(workspace, model))
        assert model.frames_run == 42


def test_another_model_or_prompt_runs_again_and_spares_reviewed_masks(workspace, cases):
    list(segment_cases(workspace, CountingModel()))
    workspace.review(cases[0], "Ann").save(0, block(33, 4), State.ACCEPTED)
    model = CountingModel(OTHER_MODEL)
    list(segment_cases(workspace, model))
    list(segment_cases(workspace, model, [Job(cases[0], Prompt(local_text="oval"))]))
    assert model.frames_run == 43
    review = workspace.review(cases[0], "Ann")
    assert review.proposal().prompt == {"local_text": "oval"}
    np.testing.assert_array_equal(review.labels(), block(33, 4))


def test_failures_name_their_file_and_stop_nothing(workspace, cases):
    workspace.scan_path(cases[1]).unlink()
    jobs = [Job(cases[0], Prompt(include=[(500, 5)])), *cases[1:]]
    first, second, third = segment_cases(workspace, CountingModel(), jobs)
    assert first.failure.startswith("a.png: The point")
    assert second.failure.startswith("b.tif is no longer in")
    assert (third.failure, third.frames) == (None, (0,))
