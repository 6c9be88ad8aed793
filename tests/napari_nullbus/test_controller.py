import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_nullbus.annotation import Notes
from nullbus_model.errors import PromptError
from tests.napari_nullbus.scenes import LEFT, RIGHT, SHAPE, disc, picture

BOTH = disc(LEFT, 12) * 1 + disc(RIGHT, 12) * 2


def paint(labels, centre, number, size=5):
    before = labels.data.copy()
    labels.brush_size = size
    labels.paint(centre, number)
    return labels.data != before


def test_segment_numbers_each_lesion_and_says_what_it_used(controller, show, do):
    labels = show()
    do("segment")
    assert_array_equal(labels.data, BOTH)
    assert controller.message.text == "Found 2 lesions. Used: the image alone."


@pytest.mark.parametrize(
    "step",
    [
        ("click", (30, 45)),
        ("box", (60, 5, 70, 15)),
        ("set_threshold", 0.3),
        ("drop",),
        ("merge", 2),
        ("split", (10, 33), (50, 33)),
    ],
    ids=lambda step: step[0],
)
def test_each_action_is_one_undo_step(show, do, step):
    labels = show(np.where(disc((65, 10), 4), 100, picture(LEFT, RIGHT)).astype(np.uint8), BOTH, proposed=[0])
    do(*step)
    after = labels.data.copy()
    assert (after != BOTH).any()
    labels.undo()
    assert_array_equal(labels.data, BOTH)
    labels.redo()
    assert_array_equal(labels.data, after)


def test_segment_after_undo_finds_the_lesions_again(show, do):
    labels = show()
    do("segment")
    labels.undo()
    do("segment")
    assert_array_equal(labels.data, BOTH)


def test_a_rerun_leaves_a_painted_lesion_and_redraws_the_other(controller, show, do):
    labels = show()
    do("segment")
    paint(labels, (30, 19), 0)
    corrected = labels.data == 1
    do("set_threshold", 0.3)
    do("segment")
    assert_array_equal(labels.data == 1, corrected)
    assert_array_equal(labels.data == 2, disc(RIGHT, 15))
    assert "Kept your lesion 1" in controller.message.text


def test_a_mask_that_was_opened_is_a_persons_even_after_undo(show, do):
    mine = disc(LEFT, 8) * 1
    labels = show(picture(LEFT), mine)
    do("drop")
    do("segment")
    labels.undo()
    labels.undo()
    do("segment")
    assert_array_equal(labels.data, mine)


def test_a_lesion_that_was_rubbed_out_stays_out(controller, show, do):
    labels = show()
    do("segment")
    labels.fill(RIGHT, 0)
    do("segment")
    assert not (labels.data == 2).any()
    assert "Left out 1" in controller.message.text
    do("click", RIGHT)
    assert_array_equal(labels.data, BOTH)


def test_a_click_spares_painting_elsewhere_but_overrules_what_it_lands_on(show, do):
    labels = show(picture(LEFT))
    do("segment")
    added, other, erased = paint(labels, (30, 44), 1), paint(labels, (44, 30), 1), paint(labels, (19, 30), 0)
    do("click", (44, 30), include=False)
    assert labels.data[added].all()
    assert not labels.data[erased | other].any()


def test_an_undone_stroke_is_not_protected(show, do):
    labels = show(picture(LEFT))
    do("segment")
    paint(labels, (19, 30), 0)
    labels.undo()
    do("set_threshold", 0.3)
    assert_array_equal(labels.data > 0, disc(LEFT, 15))


@pytest.mark.parametrize("step", [("segment",), ("click", (30, 43)), ("refit",), ("box", (15, 15, 45, 45))])
def test_edits_made_while_the_model_runs_survive(controller, show, step):
    labels = show(mask=disc(LEFT, 10) * 1, proposed=[0])
    getattr(controller, step[0])(*step[1:])
    erased, added = paint(labels, LEFT, 0), paint(labels, (70, 10), 1)
    labels.data[70, 20] = 1
    controller.service.wait()
    assert not labels.data[erased].any()
    assert labels.data[added].all() and labels.data[70, 20] == 1


def test_an_answer_waits_for_the_end_of_a_stroke(controller, show):
    labels = show()
    controller.segment()
    with labels.block_history():
        stroke = paint(labels, (70, 10), 5)
        controller.service.wait()
        assert_array_equal(labels.data > 0, stroke)
    controller.service.wait()
    assert labels.data[LEFT] and labels.data[RIGHT]
    labels.undo()
    assert_array_equal(labels.data > 0, stroke)


def test_quick_clicks_build_on_each_other(controller, model, show):
    labels = show()
    controller.click(LEFT)
    controller.click((30, 45))
    controller.click((20, 30), include=False)
    controller.service.wait()
    last = model.prompts[-1]
    assert (last.include, last.exclude) == ((LEFT, (30, 45)), ((20, 30),))
    assert last.mask[30, 45]
    assert labels.data[30, 45] == 1 and labels.data[20, 30] == 0


def test_an_undone_click_is_forgotten(controller, model, show, do):
    labels = show(picture(LEFT))
    do("segment")
    do("click", (30, 45))
    labels.undo()
    assert controller.hints().include == ()
    do("click", (45, 30))
    assert model.prompts[-1].include == ((45, 30),)


def test_a_click_selects_another_lesion_or_starts_one_far_away(controller, show, do):
    labels = show()
    do("click", LEFT)
    do("click", RIGHT)
    assert_array_equal(labels.data, BOTH)
    do("click", LEFT)
    assert controller.selected == 1
    assert_array_equal(labels.data, BOTH)


def test_a_box_redraws_the_lesion_that_it_is_round(show, do):
    labels = show(mask=disc(RIGHT, 9) * 7)
    do("box", (35, 75, 65, 105))
    assert_array_equal(labels.data, disc(RIGHT, 12) * 7)


def test_refit_fits_a_rough_painting(show, do):
    labels = show()
    paint(labels, (33, 36), 1, size=24)
    do("refit")
    assert_array_equal(labels.data, disc(LEFT, 12))


def test_the_threshold_moves_without_a_rerun_and_keeps_numbers(controller, model, show, do):
    labels = show()
    do("segment")
    do("drop")
    do("set_threshold", 0.3)
    assert_array_equal(labels.data, disc(RIGHT, 15) * 2)
    do("set_threshold", 0.5)
    assert_array_equal(labels.data, disc(RIGHT, 12) * 2)
    assert len(model.prompts) == 1


def test_the_threshold_follows_a_click_but_not_an_undone_refit(model, show, do):
    labels = show()
    do("click", LEFT)
    do("set_threshold", 0.3)
    assert_array_equal(labels.data, disc(LEFT, 15))
    paint(labels, (30, 47), 1)
    painted = labels.data.copy()
    do("refit")
    labels.undo()
    do("set_threshold", 0.5)
    assert_array_equal(labels.data, painted)


def test_lesions_that_the_threshold_hides_come_back_with_their_numbers(show, do):
    image = picture(LEFT, RIGHT)
    image[disc(LEFT, 12)] = 100
    labels = show(image)
    do("segment")
    do("set_threshold", 0.8)
    assert not (labels.data == 1).any()
    do("set_threshold", 0.5)
    assert_array_equal(labels.data, BOTH)


def test_each_lesion_has_its_own_description(controller, model, show, do):
    show()
    heard = []
    controller.descriptors_changed.connect(lambda: heard.append(controller.descriptors))
    controller.set_global_text("small")
    controller.set_descriptor(1, "oval")
    do("click", LEFT)
    assert "scan prompt, lesion prompt, 1 click" in controller.message.text
    do("click", RIGHT)
    assert [(p.global_text, p.local_text) for p in model.prompts] == [("small", "oval"), ("small", None)]
    assert heard == [{1: "oval"}]


def test_the_next_case_gets_no_prompt_and_no_late_answer(controller, model, show, do):
    first = show()
    controller.set_global_text("small")
    controller.set_descriptor(1, "oval")
    controller.set_hand_spacing((0.1, 0.1))
    controller.click(LEFT)
    controller.segment()
    second = show()
    controller.service.wait()
    assert not first.data.any() and not second.data.any()
    assert controller.notes == Notes()
    do("segment")
    assert model.prompts[-1].used == ()


@pytest.mark.parametrize("victim", [0, 1])
def test_deleting_a_layer_mid_run_is_harmless(controller, show, victim):
    labels = show()
    controller.segment()
    del controller.viewer.layers[victim]
    controller.service.wait()
    assert controller.annotation is None and not labels.data.any()


def test_renaming_mid_run_is_harmless(controller, show):
    labels = show()
    controller.segment()
    labels.name, controller.viewer.layers[0].name = "a", "b"
    controller.service.wait()
    assert_array_equal(labels.data, BOTH)


def test_a_refusal_is_a_message_and_the_next_action_works(controller, model, show, do, monkeypatch):
    def refuse(*_, **__):
        raise PromptError("This model cannot take clicks.")

    labels = show()
    with monkeypatch.context() as patch:
        patch.setattr(model, "segment", refuse)
        do("click", LEFT)
    assert controller.message.warning and controller.message.text == "This model cannot take clicks."
    do("segment")
    assert_array_equal(labels.data, BOTH)


@pytest.mark.parametrize(
    "action", ["segment", "refit", "drop", "fill", "new_lesion", "clip.carry", "clip.segment_frames"]
)
def test_with_no_image_each_action_says_so(controller, do, action):
    do(action)
    assert controller.message.text == "Open an image first."


def test_measurements_follow_edits_undo_and_calibration(controller, show, do):
    labels = show(picture(LEFT))
    heard = []
    do("segment")
    controller.labels_changed.connect(lambda: heard.append(controller.measurements()[0].area_px))
    area = disc(LEFT, 12).sum()
    added = paint(labels, (30, 44), 1).sum()
    assert heard[-1] == area + added
    labels.undo()
    assert heard[-1] == area
    assert controller.measurements()[0].area_mm2 is None
    do("calibrate", (0, 0), (30, 40), 10)
    assert controller.hand_spacing_mm == pytest.approx((0.2, 0.2))
    assert controller.measurements()[0].area_mm2 == pytest.approx(area * 0.04)


@pytest.mark.parametrize(
    ("options", "spacing"),
    [({"scale": (2, 2)}, None), ({"scale": (100, 50), "units": "um", "rotate": 30}, (0.1, 0.05))],
)
def test_a_scale_is_a_calibration_only_with_units(controller, show, options, spacing):
    show(mask=disc(LEFT, 5) * 1, **options)
    assert controller.measurements()[0].spacing_mm == (spacing and pytest.approx(spacing))


def test_a_full_layer_refuses_another_lesion(controller, do):
    image = controller.viewer.add_image(picture(LEFT))
    labels = controller.viewer.add_labels(np.pad(np.full((2, 2), 255, np.uint8), [(0, n - 2) for n in SHAPE]))
    controller.attach(image, labels)
    do("segment")
    assert "cannot hold lesion 256" in controller.message.text
    assert np.count_nonzero(labels.data) == 4


def test_painting_is_protected_when_napari_redraws_in_mid_stroke(show, do):
    labels = show(picture(LEFT))
    do("segment")
    with labels.block_history():
        labels.paint((19, 30), 0, refresh=False)
        labels.refresh()
    do("click", (30, 44))
    assert labels.data[19, 30] == 0
