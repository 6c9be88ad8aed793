import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from nullbus_model.checkpoint import read_card, read_model_info
from nullbus_model.errors import NullbusError
from nullbus_model.segmenter import Segmenter
from nullbus_training.evaluate import evaluate
from nullbus_training.fit import fit, read_curves
from nullbus_training.hardware import Hardware
from nullbus_training.learner import NullbusLearner
from nullbus_training.metrics import dice
from nullbus_training.scores import read_scores
from nullbus_training.variants import VARIANTS, configure
from tests.training.tiny import TINY, phantom

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_a_tiny_network_learns_and_is_scored_only_on_other_patients(command, clinic, learned, tmp_path):
    result = command("evaluate", clinic, "--model", learned, "--out", tmp_path / "t.csv")
    assert "8 images are left out" in result.err
    scores = read_scores(tmp_path / "t.csv")
    assert set(scores.group) == {"p4", "p5"}
    assert scores[scores.regime == "none"].dice.mean() > 0.6
    assert {"local text", "box", "3 clicks", "5 careless clicks", "on a screen"} <= set(scores.regime)

    out = tmp_path / "packed.safetensors"
    assert not command("pack", learned, "--out", out, "--name", "Ours", "--scores", tmp_path / "t.csv").status
    info, image = read_model_info(out), phantom(8)[0]
    assert (info.name, info.scores["Held-out images"]) == ("Ours", 3)
    assert read_card(out).trained_on == read_card(learned).trained_on
    assert out.stat().st_size < 0.7 * learned.stat().st_size
    assert dice(*(Segmenter.load(path).segment(image).labels > 0 for path in (learned, out))) > 0.95
    whose = ("pack", learned, "--out", out, "--name", "Ours", "--scores-of", "five other models")
    assert "Give that table" in command(*whose).err
    assert not command(*whose, "--scores", tmp_path / "t.csv").status
    assert next(iter(read_model_info(out).scores.items())) == ("Held-out images of five other models", 3)
    assert "the model itself" in command("pack", learned, "--out", learned, "--name", "Ours").err


def test_scoring_a_patient_that_was_trained_on_is_refused(learned, samples):
    with pytest.raises(NullbusError, match=r"trained on clinic/images/7\.png or its patient"):
        next(evaluate(learned, [samples[7], samples[6]]))


def test_training_on_from_a_checkpoint_keeps_its_skill_and_what_it_saw(learned, samples, tmp_path):
    config = TINY.changed({"start_from": learned, "recipe": {"epochs": 1}})
    model = fit(config, samples[7:9], tmp_path / "run")
    image, truth = phantom(11)
    assert dice(truth > 0, Segmenter.load(model).segment(image).labels > 0) > 0.6
    assert set(read_card(model).trained_on) > set(read_card(learned).trained_on)
    with pytest.raises(NullbusError, match="another network"):
        fit(config.changed({"network": {"aspp_width": 24}}), samples, tmp_path / "other")


def test_an_interrupted_run_resumes_from_its_last_epoch(samples, tmp_path, monkeypatch):
    config, step, epochs = TINY.changed({"recipe": {"epochs": 3}}), NullbusLearner.training_step, []

    def failing_once(self, *arguments):
        epochs.append(self.current_epoch)
        if epochs == [0, 1, 2]:
            raise MemoryError
        return step(self, *arguments)

    monkeypatch.setattr(NullbusLearner, "training_step", failing_once)
    with pytest.raises(MemoryError):
        fit(config, samples[:3], tmp_path)
    with pytest.raises(NullbusError, match="another recipe"):
        fit(TINY, samples[:3], tmp_path)
    with pytest.raises(NullbusError, match="other images"):
        fit(config, samples[:4], tmp_path)
    for _ in range(2):
        fit(config.changed({"data": ["moved"]}), samples[:3], tmp_path)
    assert epochs == [0, 1, 2, 2]
    assert set(read_curves(tmp_path).epoch) == {1, 2, 3}
    assert not (tmp_path / "resume.ckpt").exists()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_mixed_precision_trains_and_keeps_full_weights(samples, tmp_path, device):
    hardware = Hardware(device=device, mixed=True)
    assert hardware.trainer_options()["precision"] in ("bf16-mixed", "16-mixed")
    assert device == "cuda" or hardware.trainer_options()["precision"] == "bf16-mixed"
    weights = load_file(fit(TINY, samples[:2], tmp_path, hardware=hardware))
    assert weights["decoder.head.weight"].dtype == torch.float32
    assert all(weight.isfinite().all() for weight in weights.values())


@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_each_variant_is_a_valid_and_different_run(preset):
    runs = [configure([], preset=preset, variant=name) for name in (*VARIANTS, "dropout-0.7")]
    assert len(set(runs)) == len(runs)
    assert runs[-1].network.prompt_dropout == 0.7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[recipe]\nepoch = 3", "recipe.epoch: no such setting"),
        ("[recipe]\nepochs = 0", "recipe.epochs: Input should be greater than 0"),
        ("[network]\nsize = 100", "multiple of 16"),
        ("epochs: 3", "not a .toml or .json file"),
    ],
)
def test_bad_settings_get_one_clear_line(command, clinic, tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    result = command("fit", clinic, "--out", tmp_path / "run", "--config", tmp_path / "run.toml")
    assert result.status == 1
    assert message in result.err
    assert len(result.err.splitlines()) == 1


def test_help_loads_no_torch():
    code = "import sys, nullbus_training.cli; sys.exit('torch' in sys.modules or 'pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
