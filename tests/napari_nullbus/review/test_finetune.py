import sys
import time
from types import SimpleNamespace

import pytest
from PIL import Image

from napari_nullbus.review import finetune
from nullbus_model import Segmenter
from nullbus_model.checkpoint import read_model_info
from nullbus_model.phantom import speckle_phantom
from tests.napari_nullbus.scenes import DarkIsLesion, InProcess

REPORTS = """
import json, sys
out = sys.argv[2].removeprefix("--out=")
print("a library's chatter")
print(json.dumps({"progress": 0.5, "message": "epoch 1"}))
print(json.dumps({"model": out + "/new.safetensors", "summary": [" ".join(sys.argv[3:])], "improved": %s}))
"""


def load(path, device):
    model = DarkIsLesion()
    if path:
        model.info = SimpleNamespace(name="tuned", sha256="1" * 64)
    return model


@pytest.fixture
def ana(new_reader, scans):
    return new_reader(scans, load)


@pytest.fixture
def command(monkeypatch):
    """Stand in for the training command with a few lines of Python."""
    monkeypatch.setattr(finetune, "TRAIN_EXTRA", ())
    return lambda code: monkeypatch.setattr(finetune, "COMMAND", (sys.executable, "-u", "-c", code))


def test_a_better_model_proposes_the_cases_to_come_and_is_remembered(ana, command, new_reader, scans):
    command(REPORTS % True)
    ana.do("accept")
    ana.do(ana.chores.fine_tune)
    first = ana.workspace.path / "models" / "round-1" / "new.safetensors"
    assert ana.service.path == first and ana.study.report[1] == "--reader=ana --json"
    made_by = [ana.stored(name).proposal().model for name in ("a.png", "b.png", "c.png")]
    assert made_by == ["dark", "dark", "tuned"]
    assert new_reader(scans, load).service.path == first
    ana.do(ana.chores.fine_tune)
    assert ana.service.path.parent.name == "round-2" and f"--model={first}" in ana.study.report[1]
    ana.do(ana.chores.switch_model)
    assert ana.service.path == first


def test_a_model_that_is_no_better_is_only_offered(ana, command):
    command(REPORTS % False)
    ana.do(ana.chores.fine_tune)
    assert ana.service.path is None and "not proved better" in ana.said
    ana.do(ana.chores.switch_model)
    assert ana.service.info.name == "tuned"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("""print('{"error": "Review more patients."}'); exit(1)""", "Review more patients."),
        ("raise MemoryError('too large')", "Fine-tuning ended with status 1. MemoryError: too large"),
    ],
)
def test_a_failure_is_reported(ana, command, code, said):
    command(code)
    ana.do(ana.chores.fine_tune)
    assert ana.said == said and ana.service.path is None


def test_reviewing_goes_on_meanwhile_and_cancel_ends_the_process(ana, command):
    command("""import time; print('{"progress": 0.25, "message": "epoch 1"}'); time.sleep(600)""")
    ana.chores.fine_tune()
    while ana.study.tasks.running.fraction != 0.25:
        time.sleep(0.01)
    ana.session.accept()
    assert ana.file == "b.png"
    ana.do(ana.study.tasks.cancel)
    assert "stopped" in ana.said and ana.chores.tuned is None


def test_the_missing_extra_is_named(ana, monkeypatch):
    monkeypatch.setattr(finetune, "TRAIN_EXTRA", ("not_installed",))
    ana.do(ana.chores.fine_tune)
    assert 'pip install "napari-nullbus[train]"' in ana.said


@pytest.mark.slow
def test_the_real_command_gives_a_model_that_takes_over(new_reader, tmp_path, monkeypatch):
    pytest.importorskip("lightning")
    monkeypatch.setattr(finetune, "COMMAND", (*finetune.COMMAND, "--steps=1"))
    (tmp_path / "phantoms").mkdir()
    for seed in range(6):
        image, labels = speckle_phantom((140, 180), seed=seed)
        Image.fromarray(image).save(tmp_path / "phantoms" / f"{seed}.png")
        if seed < 5:
            Image.fromarray(labels * 255).save(tmp_path / "phantoms" / f"{seed}_mask.png")
    ana = new_reader(
        tmp_path / "phantoms", lambda path, device: InProcess(Segmenter.load(path, device="cpu"))
    )
    for _ in range(5):
        ana.do("accept")
    ana.chores.fine_tune()
    ana.settle(600)
    assert ana.chores.tuned, ana.said
    assert any("Dice" in line for line in ana.study.report)
    if not ana.chores.tuned.improved:
        ana.do(ana.chores.switch_model)
    assert (
        ana.service.info.sha256 == read_model_info(ana.chores.tuned.model).sha256 != read_model_info().sha256
    )
    ana.do(ana.chores.presegment)
    assert ana.stored("5.png").proposal().model_sha256 == ana.service.info.sha256
