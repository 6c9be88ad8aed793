"""An epoch of `fit`, with its augmentation, clicks, optimiser and checkpoints, against the passes alone."""

import copy
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

from benchmarks.speed.figures import Figure, Run
from benchmarks.speed.scans import USUAL, write_scans
from nullbus_model.device import choose_device, half_type
from nullbus_model.network.storage import load_network
from nullbus_training import learner
from nullbus_training.config import RunConfig
from nullbus_training.datasets import find_pool
from nullbus_training.fit import fit
from nullbus_training.quiet import quiet_libraries
from nullbus_training.sample import Sample


def phantom_samples(folder: Path, count: int) -> Sequence[Sample]:
    write_scans(folder, USUAL, count)
    for number in range(count):
        Image.fromarray(USUAL.scan(number)[1] * np.uint8(255)).save(folder / f"{number:04}_mask.png")
    return find_pool([folder]).samples


def figures(run: Run) -> Iterator[Figure]:
    config = RunConfig(data=()).changed({"recipe": {"epochs": 2, "pretrained": False}})
    samples = phantom_samples(run.scratch / "scans", run.count(10) * config.recipe.batch_size)
    losses, batches, started = learner.NullbusLearner.losses, [], []

    def noting(self: learner.NullbusLearner, batch: dict) -> dict:
        started.append(time.perf_counter())
        batches.append(copy.deepcopy(batch))
        return losses(self, batch)

    with quiet_libraries(), patch.object(learner.NullbusLearner, "losses", noting):
        model = fit(config, samples, run.scratch / "run")
    # From the third step of one epoch to the third of the next: warm, and with one epoch's end between.
    steps = len(batches) // 2
    first = min(2, steps - 1)
    whole_s, batches = started[first + steps] - started[first], batches[first : first + steps]

    device = choose_device("auto")
    bare, half = learner.NullbusLearner(load_network(model)[0].to(device), config.recipe), half_type(device)
    with patch.object(learner, "_with_corrections", lambda maps, *_: maps):
        start = time.perf_counter()
        for batch in batches:
            bare.zero_grad()
            with torch.autocast(device, half, enabled=bool(half)):
                loss = sum(bare.losses(batch).values())
            loss.backward()
            loss.item()
    bare_s = time.perf_counter() - start
    yield Figure(
        f"an epoch of {len(samples)} images", whole_s, "s", "the forward and backward passes", bare_s
    )
