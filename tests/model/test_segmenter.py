"""The bundled model, on phantoms whose answers are known."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from nullbus_model import Prompt, Region, Segmenter
from nullbus_model import segmenter as segmenter_module
from nullbus_model.config import PRESETS
from nullbus_model.device import half_type
from nullbus_model.errors import ModelError, PromptError, ScanError
from nullbus_model.network.nullbus import NullBUS
from nullbus_model.phantom import Mass, speckle_phantom
from nullbus_training.metrics import dice

IMAGE, TRUTH = speckle_phantom()
PAIR, PAIR_TRUTH = speckle_phantom(masses=[Mass((0.3, 0.25), (0.07, 0.08)), Mass((0.5, 0.7), (0.13, 0.16))])


def test_importing_the_packages_loads_neither_torch_nor_qt():
    code = (
        "import sys, napari_nullbus, nullbus_model as n;"
        "n.Prompt, n.read_scan, n.measure, n.Workspace, n.Segmentation;"
        "assert not {'torch', 'qtpy', 'PySide6'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_sample_is_segmented_with_no_prompt(segmenter):
    result = segmenter.segment(IMAGE)
    assert (result.labels.dtype, result.probability.dtype) == (np.int32, np.float32)
    assert result.labels.max() == len(result.confidence) == 1
    assert dice(TRUTH > 0, result.labels > 0) > 0.9
    assert 0.5 < result.confidence[0] <= 1
    assert np.array_equal(pickle.loads(pickle.dumps(result)).labels, result.labels)


def test_every_lesion_is_found_largest_first(segmenter):
    labels = segmenter.segment(PAIR).labels
    assert labels.max() == 2
    assert dice(PAIR_TRUTH == 2, labels == 1) > 0.85
    assert dice(PAIR_TRUTH == 1, labels == 2) > 0.85


@pytest.mark.parametrize(
    ("fields", "meant"),
    [
        ({"global_text": "lesion on the left"}, 1),
        ({"global_text": "RIGHT"}, 2),
        ({"global_text": "the smaller one"}, 1),
        ({"global_text": "deep"}, 2),
        ({"include": [(126, 135)]}, 1),
        ({"exclude": [(126, 135)]}, 2),
        ({"box": (150.5, 288, 270, 468)}, 2),
        ({"mask": np.roll(PAIR_TRUTH == 1, 6, axis=1)}, 1),
        (
            {
                "include": [(210, 378)],
                "box": (150, 288, 270, 468),
                "local_text": "oval",
                "global_text": "left",
            },
            2,
        ),
    ],
)
def test_a_prompt_picks_one_of_two_lesions(segmenter, fields, meant):
    result = segmenter.segment(PAIR, Prompt(**fields))
    assert result.labels.max() == len(result.confidence) == 1
    assert dice(meant == PAIR_TRUTH, result.labels > 0) > 0.85


def test_a_wrong_descriptor_does_no_harm_and_unknown_words_are_reported(segmenter):
    prompt = Prompt(global_text="left breast, top left", local_text="spiculated, hyperechoic, purple")
    result = segmenter.segment(IMAGE, prompt)
    assert dice(TRUTH > 0, result.labels > 0) > 0.85
    assert result.ignored == ("left breast", "purple")


@pytest.mark.parametrize("blank", [np.zeros((90, 120)), np.full((300, 400, 3), 200, np.uint8)])
def test_a_blank_image_has_no_lesion(segmenter, blank):
    result = segmenter.segment(blank)
    assert not result.labels.any()
    assert result.confidence == ()


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (37, 5)])
def test_odd_sizes_give_a_result_of_that_size(segmenter, shape):
    image = np.random.default_rng(0).random(shape)
    assert segmenter.segment(image).labels.shape == shape
    assert segmenter.segment(image, Prompt(include=[(0, 0)], box=(-3, -3, 2, 2))).labels[0, 0] == 1


def test_one_picture_in_any_type_gives_one_mask(segmenter):
    labels = segmenter.segment(IMAGE).labels
    rgba = np.dstack([IMAGE] * 3 + [np.full_like(IMAGE, 255)])
    for same in (IMAGE.astype(np.uint16) * 16, IMAGE / 255, rgba, rgba[..., :3], np.asfortranarray(IMAGE)):
        assert np.count_nonzero(segmenter.segment(same).labels != labels) <= 2


def test_a_pane_gives_the_mask_of_the_cropped_scan(segmenter):
    screen = np.full((600, 1300), 255, np.uint8)
    screen[100:520, 30:570], screen[100:520, 700:1240] = IMAGE, PAIR
    regions = [Region((100, 30, 520, 570)), Region((100, 700, 520, 1240))]
    result = segmenter.segment(screen, regions=regions)
    assert result.labels.max() == len(result.confidence) == 3
    assert result.regions == tuple(regions)
    assert segmenter.segment(IMAGE).regions == (Region((0, 0, *IMAGE.shape)),)
    assert dice(segmenter.segment(IMAGE).labels > 0, result.labels[100:520, 30:570] > 0) > 0.999
    clicked = segmenter.segment(screen, Prompt(include=[(226, 835)]), regions=regions).labels
    assert dice(PAIR_TRUTH == 1, clicked[100:520, 700:1240] > 0) > 0.85
    with pytest.raises(ScanError, match="does not fit"):
        segmenter.segment(IMAGE, regions=regions)


def test_the_threshold_moves_without_a_rerun(segmenter):
    result = segmenter.segment(IMAGE)
    tight, loose = result.at_threshold(0.9), result.at_threshold(0.2)
    assert (
        0 < np.count_nonzero(tight.labels) < np.count_nonzero(result.labels) < np.count_nonzero(loose.labels)
    )
    assert tight.confidence == result.confidence
    assert np.array_equal(segmenter.segment(IMAGE, threshold=0.9).labels, tight.labels)
    with pytest.raises(PromptError, match="between 0 and 1"):
        result.at_threshold(50)


def test_shared_work_is_reused_until_the_pixels_change(segmenter, monkeypatch):
    passes, see = [], segmenter_module.see_panes
    monkeypatch.setattr(segmenter_module, "see_panes", lambda *given: passes.append(1) or see(*given))
    image = IMAGE[::-1, ::-1].copy()
    segmenter.prepare(image)
    segmenter.segment(image.copy(), Prompt(include=[(240, 240)]))
    assert len(passes) == 1
    image[:] = IMAGE[:, ::-1]
    assert dice(TRUTH[:, ::-1] > 0, segmenter.segment(image).labels > 0) > 0.9
    assert len(passes) == 2


def test_batches_and_threads_give_what_single_calls_give(segmenter):
    images, prompts = (
        [IMAGE, PAIR] * 2,
        [None, None, Prompt(include=[(176, 300)]), Prompt(global_text="left")],
    )
    single = list(map(segmenter.segment, images, prompts))
    with ThreadPoolExecutor(2) as threads:
        threaded = list(threads.map(segmenter.segment, images, prompts))
    for results in (segmenter.segment_batch(images, prompts), threaded):
        assert all(np.array_equal(a.labels, b.labels) for a, b in zip(single, results, strict=True))


def test_a_batch_is_shared_among_the_cores_and_gives_them_back(segmenter, monkeypatch):
    threads, see, seen_with = torch.get_num_threads(), segmenter_module.see_panes, []
    monkeypatch.setattr(
        segmenter_module, "see_panes", lambda *given: seen_with.append(torch.get_num_threads()) or see(*given)
    )
    images = [np.roll(IMAGE, shift, axis=1) for shift in (-60, 30, 60)]
    torch.set_num_threads(2)
    try:
        results = segmenter.segment_batch(images)
        with pytest.raises(ScanError):
            segmenter.segment_batch([images[0], np.zeros(3)])
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 2
    finally:
        torch.set_num_threads(threads)
    assert seen_with == [1, 1, 1]
    for shift, result in zip((-60, 30, 60), results, strict=True):
        assert dice(np.roll(TRUTH, shift, axis=1) > 0, result.labels > 0) > 0.9


def test_sixteen_bits_give_the_masks_of_thirty_two():
    full, mixed = (Segmenter.load(device="cpu", mixed=mixed).segment(PAIR) for mixed in (False, True))
    assert not np.array_equal(full.probability, mixed.probability)
    assert dice(full.labels > 0, mixed.labels > 0) > 0.998


@pytest.mark.parametrize(("has_bfloat16", "kind"), [(True, torch.bfloat16), (False, None)])
def test_sixteen_bits_are_used_only_where_they_are_built_in(monkeypatch, has_bfloat16, kind):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_bfloat16)
    assert half_type("cpu") == kind
    assert half_type("cpu", mixed=False) is half_type("mps") is None
    for generation, expected in ((6, None), (7, torch.float16), (9, torch.bfloat16)):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _, major=generation: (major, 0))
        assert half_type("cuda:1") == expected


def test_a_gpu_that_runs_out_of_memory_hands_over_to_the_cpu(monkeypatch):
    segmenter, see = Segmenter.load(device="cpu"), segmenter_module.see_panes
    segmenter.device = "cuda"

    def see_or_fail(*given):
        if segmenter.device == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return see(*given)

    monkeypatch.setattr(segmenter_module, "see_panes", see_or_fail)
    result = segmenter.segment(IMAGE)
    assert result.labels.any()
    assert "CPU" in result.notes[0]
    assert segmenter.device == "cpu"
    assert segmenter.segment(IMAGE).notes == ()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("mixed", [None, False])
def test_cuda_gives_the_masks_of_the_cpu(segmenter, mixed):
    on_gpu = Segmenter.load(mixed=mixed)
    assert on_gpu.device == "cuda"
    images = [IMAGE, PAIR, PAIR] * 6
    prompts = [Prompt(mask=TRUTH, exclude=[(176, 370)]), None, Prompt(include=[(126, 135)])] * 6
    for image, prompt, result in zip(images, prompts, on_gpu.segment_batch(images, prompts), strict=True):
        assert dice(segmenter.segment(image, prompt).labels > 0, result.labels > 0) > 0.995


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_runs_the_paper_preset_as_the_cpu_does(segmenter):
    torch.manual_seed(0)
    network, prompt = NullBUS(PRESETS["paper"]), Prompt(local_text="oval")
    on_cpu, on_gpu = (
        Segmenter(network, segmenter.info, device=device, mixed=mixed).segment(IMAGE, prompt).probability
        for device, mixed in (("cpu", False), ("cuda", None))
    )
    assert np.abs(on_cpu - on_gpu).mean() < 0.01


def test_mistakes_are_named(segmenter):
    with pytest.raises(ModelError, match="'tpu' is not available"):
        Segmenter.load(device="tpu")
    with pytest.raises(PromptError, match="must be a Prompt"):
        segmenter.segment(IMAGE, "oval")
    with pytest.raises(ScanError, match="one frame at a time"):
        segmenter.segment(np.zeros((30, 64, 64)))


@pytest.mark.skipif(not os.environ.get("DISPLAY"), reason="needs an X screen")
def test_the_model_loads_in_a_program_that_already_draws_with_opengl():
    code = (
        "from qtpy import QtGui; app = QtGui.QGuiApplication([]); assert QtGui.QOpenGLContext().create();"
        "from nullbus_model import Segmenter; Segmenter.load()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
