import sys

import torch
from safetensors.torch import load_file

from nullbus_training.folds import assign_folds
from nullbus_training.hardware import Hardware
from nullbus_training.scores import read_scores


def test_two_processes_train_one_model_and_each_image_is_scored_once(
    command, clinic, samples, tiny_file, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    for name in ("MASTER_ADDR", "MASTER_PORT"):  # Lightning sets these; this has them removed afterwards.
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    options = ("--config", tiny_file, "--fold", 0, "--regime", "none", "--epochs", 2)
    result = command("cv", clinic, "--out", tmp_path, *options, "--device", "cpu", "--devices", 2)
    assert not result.status, result.err
    held = [key for key, fold in assign_folds(samples).items() if fold == 0]
    assert sorted(read_scores(tmp_path / "scores/compact.csv").image) == sorted(held)
    run = tmp_path / "runs/compact/fold0"
    assert run.joinpath("curves.csv").read_text().count(",loss,") == 2
    # The head's bias starts at -1.5, so this shows that the trained weights came back from the processes.
    assert not torch.equal(load_file(run / "model.safetensors")["decoder.head.bias"], torch.tensor([-1.5]))


def test_only_cuda_gets_workers_unasked(monkeypatch):
    def workers(**options):
        return Hardware(**options).loader(range(9), 2).num_workers

    assert (workers(device="cpu"), workers(workers=1)) == (0, 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("multiprocessing.get_start_method", lambda allow_none: "fork")
    assert 1 <= workers() <= 8
    monkeypatch.setattr("multiprocessing.get_start_method", lambda allow_none: "spawn")
    assert workers() == 0


def test_a_loader_gives_one_pass_or_the_steps_asked_for():
    hardware = Hardware(device="cpu")
    assert sorted(torch.cat(list(hardware.loader(range(9), 2)))) == list(range(9))
    assert [len(batch) for batch in hardware.loader(range(9), 2, steps=7)] == [2] * 7
