"""A checkpoint of format 1 opens, and still gives what it gave when it was written."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from nullbus_model import Prompt, Segmenter
from nullbus_model.checkpoint import read_card, read_model_info
from nullbus_model.network.storage import load_network
from nullbus_model.view import View

MODEL = Path(__file__).parent / "format-1" / "model.safetensors"
OUTPUT = MODEL.with_name("model-output.npz")


@torch.inference_mode()
def outputs(image, truth):
    """Of every head and kind of prompt. The steps from logits to lesions are left free to improve."""
    network, _ = load_network(MODEL)
    config, whole, crop = network.config, View(0, 0, *image.shape), View(8, 16, 80, 112)

    def square(view, size):
        return torch.from_numpy(view.take(image / np.float32(255), size))[None, None]

    tokens = network.see(square(whole, config.global_size))
    z_g, z_l = network.text(["small, upper left"], ["oval"])
    f_g = network.context(tokens, z_g)
    maps = crop.prompt_maps(
        config.size, include=[(40, 60)], exclude=[(70, 30)], box=(20, 35, 60, 90), mask=truth > 0
    )
    pointing = {
        "windows": torch.tensor([whole.window((8, 16, 80, 112))]),
        "maps": torch.from_numpy(maps)[None],
    }
    return {
        "alone": network(square(whole, config.size), [None], [None]),
        "with_text": network.outline(square(whole, config.size), f_g, z_l),
        "pointed_at": network.outline(square(crop, config.size), f_g, z_l, **pointing),
        "rough": network.finder(f_g),
        "presence": network.finder.presence(tokens),
    }


@pytest.fixture
def stored():
    with np.load(OUTPUT) as arrays:
        return dict(arrays)


def test_its_card_is_read():
    info, card = read_model_info(MODEL), read_card(MODEL)
    assert info.sha256.startswith("a102c8ac8e4fa70c")
    assert (info.name, info.preset, card.format_version) == ("Tiny, on phantoms", "compact", 1)
    assert (info.training_data, info.scores) == (("phantoms: 9 images",), {"A made-up score": 0.75})
    assert info.prompts == ("global_text", "local_text", "box", "include", "exclude", "mask")
    assert len(card.trained_on) == 9
    assert {torch.int8, torch.float32} <= {tensor.dtype for tensor in load_file(MODEL).values()}


def test_the_network_gives_its_stored_output(stored):
    found = outputs(stored.pop("image"), stored.pop("truth"))
    assert found.keys() == stored.keys()
    for name, logits in found.items():
        np.testing.assert_allclose(logits, stored[name], atol=2e-3, err_msg=name)


@pytest.mark.parametrize("prompt", [None, Prompt(local_text="oval")])
def test_it_outlines_a_phantom(stored, prompt):
    result = Segmenter.load(MODEL, device="cpu", mixed=False).segment(stored["image"], prompt)
    found, truth = result.labels > 0, stored["truth"] > 0
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.7
    assert not result.ignored
