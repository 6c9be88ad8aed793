from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_nullbus.service import ModelService
from nullbus_model.phantom import speckle_phantom
from tests.napari_nullbus.scenes import RIGHT, dice, disc, picture

PATH = [(30, 25 + 3 * frame) for frame in range(6)]
CLIP = np.stack([picture(centre) for centre in PATH])
TRUTH = np.stack([disc(centre, 12) for centre in PATH])


def go_to(controller, frame):
    controller.annotation.stack.show(controller.viewer.dims, frame)


def frames_with_lesions(labels):
    return np.flatnonzero(labels.data.any(axis=(1, 2))).tolist()


def when_done(controller, count, action):
    """Do something once the run has finished this many frames."""

    def check():
        if controller.clip.run and controller.clip.run.done == count:
            controller.changed.disconnect(check)
            controller.service.post(action)

    controller.changed.connect(check)


def test_segment_does_the_frame_on_screen(controller, show, do):
    labels = show(CLIP, scale=(0.5, 1, 1), translate=(10, 0, 0))
    go_to(controller, 4)
    do("segment")
    assert frames_with_lesions(labels) == [4]


def test_a_range_is_one_undo_step(controller, show, do):
    labels = show(CLIP)
    controller.clip.frames = range(1, 4)
    do("clip.segment_frames")
    assert frames_with_lesions(labels) == [1, 2, 3]
    labels.undo()
    assert not labels.data.any()


def test_a_lesion_keeps_its_number_through_a_gap_and_past_a_larger_one(show, do):
    clip = CLIP.copy()
    clip[2] = picture()
    clip[3:, disc(RIGHT, 20)] = 20
    labels = show(clip)
    do("clip.segment_frames")
    assert [labels.data[frame][PATH[frame]] for frame in range(6)] == [1, 1, 0, 1, 1, 1]
    assert labels.data[3:, RIGHT[0], RIGHT[1]].tolist() == [2, 2, 2]


def test_cancel_keeps_the_finished_frames(controller, show, do):
    labels = show(CLIP)
    when_done(controller, 2, controller.cancel)
    do("clip.segment_frames")
    done = frames_with_lesions(labels)
    assert done in ([0, 1], [0, 1, 2])
    assert f"Segmented {len(done)} of 6 frames" in controller.message.text


def test_a_frame_painted_on_during_a_run_is_left_alone(controller, show, do):
    labels = show(CLIP)
    go_to(controller, 0)
    labels.brush_size = 1
    when_done(controller, 2, lambda: labels.paint((0, *PATH[0]), 1))
    do("clip.segment_frames")
    assert labels.data[0].sum() == 1
    assert_array_equal(labels.data[1:], TRUTH[1:])


def test_a_brush_that_reaches_other_frames_is_protected_there(controller, show, do):
    labels = show(CLIP, TRUTH * 1)
    go_to(controller, 2)
    labels.n_edit_dimensions = 3
    labels.brush_size = 5
    labels.paint((2, 30, 32), 0)
    go_to(controller, 3)
    do("click", (30, 48))
    assert labels.data[3, 30, 48] == 1 and labels.data[3, 30, 32] == 0


def test_carry_replaces_the_models_outline_and_stops_at_a_corrected_frame(controller, show, do):
    start = np.stack([disc(centre, 9) * 3 for centre in PATH])
    start[0] = disc(PATH[0], 11) * 1
    labels = show(CLIP, start, proposed=[1, 2, 3, 5])
    go_to(controller, 0)
    do("clip.carry")
    assert_array_equal(labels.data[1:4], TRUTH[1:4])
    assert_array_equal(labels.data[[0, 4, 5]], start[[0, 4, 5]])
    assert "Stopped at frame 4" in controller.message.text


def test_carry_goes_back_and_ends_with_the_lesion(controller, show, do):
    clip = CLIP.copy()
    clip[:2] = picture()
    labels = show(clip)
    go_to(controller, 5)
    do("segment")
    do("clip.carry", back=True)
    assert frames_with_lesions(labels) == [2, 3, 4, 5]


def test_a_carried_outline_outlasts_segmenting_all(controller, show, do):
    labels = show(CLIP)
    go_to(controller, 0)
    do("click", PATH[0])
    do("clip.carry")
    controller.threshold = 0.3
    do("clip.segment_frames")
    assert_array_equal(labels.data, TRUTH)


def test_a_move_to_the_cpu_in_mid_run_is_reported_at_its_end(controller, model, show, do, monkeypatch):
    segment, notes = model.segment, iter([(), ("The GPU ran out of memory.",)])
    monkeypatch.setattr(model, "segment", lambda *a, **k: replace(segment(*a, **k), notes=next(notes, ())))
    show(CLIP)
    do("clip.segment_frames")
    assert controller.message.warning and "The GPU ran out of memory." in controller.message.text


def test_largest_section_and_drop_in_a_range(controller, show, do):
    labels = show(CLIP, np.stack([disc(PATH[0], radius) for radius in (3, 4, 5, 6, 9, 7)]))
    do("clip.show_largest")
    assert controller.frame == 4
    controller.clip.frames = range(2, 6)
    do("clip.drop_in_frames")
    assert frames_with_lesions(labels) == [0, 1]


@pytest.mark.parametrize("change", [{"ndisplay": 3}, {"order": (1, 0, 2)}])
def test_a_view_across_frames_is_refused(controller, show, do, change):
    labels = show(CLIP)
    labels.contour = 0
    controller.viewer.dims.update(change)
    do("segment")
    assert "2D view" in controller.message.text and not labels.data.any()


def test_the_bundled_model_carries_an_outline_through_a_still_set_in_motion(controller, bundled, show, do):
    image, truth = speckle_phantom()
    clip, truths = (np.stack([np.roll(a, (2 * k, -4 * k), (0, 1)) for k in range(5)]) for a in (image, truth))
    clip[4] = speckle_phantom(masses=())[0]
    controller.service = ModelService(load=lambda path, device: bundled)
    labels = show(clip, truths * (np.arange(5) == 0)[:, None, None])
    go_to(controller, 0)
    do("clip.carry")
    controller.service.close()
    assert min(map(dice, labels.data[:4], truths)) > 0.7
    assert not labels.data[4].any() and "no longer seen" in controller.message.text
