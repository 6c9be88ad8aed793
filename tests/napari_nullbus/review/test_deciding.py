import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from napari_nullbus.review import desk
from tests.napari_nullbus.review.readers import CORNER, truth, write_clip
from tests.napari_nullbus.scenes import LEFT, picture


def test_each_decision_saves_its_state_and_moves_on(ana):
    assert_array_equal(ana.labels.data, truth("a.png"))
    ana.do("accept")
    assert_array_equal(ana.labels.data, truth("b.png"))
    painted = ana.paint()
    ana.do("accept")
    ana.do("no_lesion")
    ana.do("flag")
    ana.desk.set_remark("Rib shadow?")
    ana.do("move_on")
    assert ana.states() == ["accepted", "corrected", "no lesion", "flagged"]
    assert_array_equal(ana.stored("b.png").labels(), painted)
    assert not ana.stored("c.png").labels().any()
    assert ana.stored("d.png").decision().note == "Rib shadow?"
    assert "last case" in ana.said and "1 flagged" in ana.said


def test_looking_decides_nothing_and_skipping_undoes_nothing(ana):
    ana.do("accept")
    ana.do("skip")
    ana.do("back")
    ana.do("back")
    assert ana.file == "a.png"
    ana.do("skip")
    assert ana.file == "b.png"
    assert ana.states()[:3] == ["accepted", "skipped", "proposed"]


def test_the_next_case_is_there_without_waiting(ana, model):
    asked = len(model.prompts)
    ana.session.accept()
    assert ana.file == "b.png"
    assert_array_equal(ana.labels.data, truth("b.png"))
    ana.controller.set_threshold(0.2)
    assert ana.labels.data.sum() > truth("b.png").sum()
    assert len(model.prompts) == asked


def test_a_decision_goes_to_what_is_left_to_do(ana):
    ana.do("go", ana.case("c.png"))
    visited = []
    for _ in range(3):
        ana.do("accept")
        visited.append(ana.file)
    assert visited == ["d.png", "a.png", "b.png"]


def test_filter_and_search_choose_the_way(ana):
    ana.do("skip")
    ana.do("accept")
    ana.do("skip")
    worklist = ana.session.worklist
    assert [worklist.counts[name] for name in ("all", "to do", "reviewed", "skipped")] == [4, 1, 1, 2]
    worklist.filter = "skipped"
    ana.do("go", ana.case("a.png"))
    ana.do("accept")
    assert ana.file == "c.png"
    worklist.filter, worklist.search = "all", "D.P"
    assert [status.case.file for status in worklist.shown()] == ["d.png"]


def test_a_frame_with_no_proposal_is_not_accepted_as_normal(ana):
    ana.do(ana.study.choose, start="blank")
    assert not ana.labels.data.any()
    ana.do("accept")
    assert ana.file == "a.png" and "press N" in ana.said
    assert ana.stored("a.png").decision() is None


def test_a_wrong_no_lesion_loses_neither_mask_nor_words(ana):
    painted = ana.paint()
    ana.controller.set_descriptor(1, "oval")
    ana.do("no_lesion")
    ana.do("back")
    ana.do("restore")
    assert_array_equal(ana.labels.data, painted)
    ana.desk.save()
    decision = ana.stored("a.png").decision()
    assert (decision.state, decision.descriptors) == ("draft", {1: "oval"})
    ana.do("revert")
    ana.do("accept")
    assert ana.states()[0] == "accepted"


def test_a_batchs_pixel_size_is_used_and_lies_under_one_given_by_hand(ana):
    ana.workspace.fill_spacing(ana.case("a.png"), (0.5, 0.5))
    ana.do("reopen")
    assert ana.controller.annotation.calibration.spacing_mm == (0.5, 0.5)
    ana.controller.set_hand_spacing((0.1, 0.1))
    ana.do("reopen")
    assert ana.controller.annotation.calibration.spacing_mm == (0.1, 0.1)
    ana.controller.set_hand_spacing(None)
    assert ana.controller.annotation.calibration.spacing_mm == (0.5, 0.5)


def test_prompts_and_calibration_stay_with_their_case(ana):
    ana.controller.set_global_text("small")
    ana.controller.set_descriptor(1, "oval")
    ana.controller.calibrate((0, 0), (0, 100), 10)
    ana.do(ana.controller.click, CORNER)
    ana.do("accept")
    notes = ana.controller.notes
    assert (notes.global_text, notes.descriptors, notes.spacing_mm) == ("", {}, None)
    assert ana.stored("a.png").decision().assisted_by["prompt"]["global_text"] == "small"
    ana.do("back")
    notes = ana.controller.notes
    assert (notes.global_text, notes.descriptors[1], notes.spacing_mm) == ("small", "oval", (0.1, 0.1))
    ana.controller.set_hand_spacing(None)
    ana.controller.set_descriptor(1, "")
    ana.do("skip")
    assert ana.case("a.png").spacing_mm is None
    assert ana.stored("a.png").decision().descriptors == {}


def test_brush_and_display_stay_through_every_kind_of_scan(new_reader, scans, model):
    write_clip(scans / "b.tif")
    Image.fromarray(picture(LEFT).astype(np.uint16) * 200).save(scans / "e.png")
    colour = np.stack([picture(LEFT)[:, :100]] * 3, axis=-1)
    colour[:20, :20, 0] = 0
    Image.fromarray(colour).save(scans / "bb.png")
    ana = new_reader(scans)
    image = ana.controller.annotation.image
    ana.labels.mode, ana.labels.brush_size, ana.labels.contour = "erase", 7, 0
    image.contrast_limits, image.gamma = (10, 200), 0.8
    shapes = []
    for _ in range(5):
        ana.do("skip")
        shapes.append(image.data.shape)
        assert (ana.labels.mode, ana.labels.brush_size, ana.labels.contour) == ("erase", 7, 0)
        assert (list(image.contrast_limits), image.gamma) == ([10, 200], 0.8)
        assert ana.viewer.layers.selection.active is ana.labels and len(ana.viewer.layers) == 2
    assert shapes[:4] == [(80, 120), (6, 80, 120), (80, 100, 3), (80, 120)]
    ana.do("skip")
    assert image.contrast_limits[1] == 50_000


def test_brush_and_display_outlast_a_case_that_cannot_be_read(new_reader, scans):
    ana = new_reader(scans)
    (scans / "d.png").write_bytes(b"no longer a picture")
    ana.labels.mode, ana.labels.brush_size, ana.labels.contour = "erase", 7, 0
    ana.controller.annotation.image.contrast_limits, ana.controller.annotation.image.gamma = (10, 200), 0.8
    ana.do("go", ana.case("d.png"))
    assert ana.session.problem and not ana.viewer.layers
    ana.do("back")
    image = ana.controller.annotation.image
    assert (ana.labels.mode, ana.labels.brush_size, ana.labels.contour) == ("erase", 7, 0)
    assert (list(image.contrast_limits), image.gamma) == ([10, 200], 0.8)


class TestClips:
    @pytest.fixture
    def ana(self, new_reader, tmp_path):
        write_clip(tmp_path / "clips" / "one.tif")
        write_clip(tmp_path / "clips" / "two.tif", 5)
        return new_reader(tmp_path / "clips")

    def test_a_key_decides_one_frame_and_steps_to_the_next(self, ana):
        ana.do("accept")
        ana.do("no_lesion")
        assert (ana.file, ana.controller.frame) == ("one.tif", 2)
        assert ana.stored("one.tif").states() == [
            *("accepted", "no lesion", "proposed", "proposed", "unseen", "unseen")
        ]

    def test_frames_that_nobody_looked_at_are_not_decided(self, ana, monkeypatch):
        monkeypatch.setattr(desk, "SLICE_S", 0)
        ana.do(ana.controller.clip.segment_frames)
        ana.show_frame(5)
        ana.do("accept", seen=True)
        assert ana.workspace.status(ana.case("one.tif"), "ana").reviewed_frames == [0, 5]
        assert ana.file == "two.tif"

    def test_no_lesion_in_the_seen_frames_spares_the_readers_work(self, ana):
        ana.paint()
        ana.show_frame(1)
        ana.show_frame(2)
        ana.do("no_lesion", seen=True)
        assert ana.stored("one.tif").states()[:4] == ["draft", "no lesion", "no lesion", "proposed"]

    def test_an_undo_in_another_frame_is_saved_there(self, ana):
        ana.paint()
        ana.show_frame(3)
        ana.desk.save()
        assert ana.stored("one.tif").labels(0)[CORNER] == 1
        ana.labels.undo()
        ana.do("skip")
        assert ana.stored("one.tif").labels(0)[CORNER] == 0
        assert ana.stored("one.tif").decision(3) is None

    def test_a_note_belongs_to_its_frame_and_the_place_is_kept(self, ana, new_reader):
        ana.show_frame(4)
        ana.desk.set_remark("Here")
        ana.show_frame(2)
        ana.desk.autosave()
        ana.settle()
        assert ana.stored("one.tif").decision(4).note == "Here"
        assert ana.stored("one.tif").decision(2) is None
        assert new_reader(ana.workspace.path).controller.frame == 2
