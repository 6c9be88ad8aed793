"""A run outlasts a full disk and a kill, and says what to do about what it cannot mend."""

import errno
import os
from pathlib import Path

import pytest
import torch

from nullbus_model.errors import NullbusError
from nullbus_training.fit import fit, read_curves
from nullbus_training.learner import NullbusLearner
from tests.training.tiny import TINY

CONFIG = TINY.changed({"recipe": {"epochs": 2}})


@pytest.mark.parametrize("suffix", [".ckpt", ".csv"])
def test_a_full_disk_in_the_second_epoch_costs_only_that_epoch(samples, tmp_path, monkeypatch, suffix):
    write, step, epochs = Path.write_bytes, NullbusLearner.training_step, []

    def counted(self, *arguments):
        epochs.append(self.current_epoch)
        return step(self, *arguments)

    def cut_short(path, content):
        if path.suffix == suffix and epochs == [0, 1]:
            write(path, content[:50])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(NullbusLearner, "training_step", counted)
    monkeypatch.setattr(Path, "write_bytes", cut_short)
    with pytest.raises(NullbusError, match=f"{suffix} could not be saved.*Make room"):
        fit(CONFIG, samples[:2], tmp_path)
    (tmp_path / ".partial-0123.ckpt").write_text("as a kill leaves it")
    fit(CONFIG, samples[:2], tmp_path)
    assert epochs == [0, 1, 1]
    assert set(read_curves(tmp_path).epoch) == {1, 2}
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "config.json",
        "curves.csv",
        "images.txt",
        "model.safetensors",
    ]


def test_a_damaged_state_is_named_with_its_remedy(samples, tmp_path):
    torch.save({"weight": torch.ones(9000)}, state := tmp_path / "resume.ckpt")
    state.write_bytes(state.read_bytes()[:20_000])
    with pytest.raises(NullbusError, match=r"resume\.ckpt is damaged.*delete it"):
        fit(CONFIG, samples[:2], tmp_path)
