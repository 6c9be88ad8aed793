"""Images a second on this machine's best device, with the defaults and in plain float32, one by one.

The `paper` network has random weights, so nothing is downloaded.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import LambdaCallback

from benchmarks.speed.figures import Figure, Run, time_ms
from benchmarks.speed.scans import USUAL
from benchmarks.speed.training import phantom_samples
from nullbus_model import Segmenter
from nullbus_model.checkpoint import BUNDLED, read_model_info
from nullbus_model.config import PRESETS
from nullbus_model.device import choose_device, half_type
from nullbus_model.network.nullbus import NullBUS
from nullbus_model.network.storage import load_network
from nullbus_training.config import RECIPES
from nullbus_training.examples import Examples
from nullbus_training.hardware import Hardware
from nullbus_training.learner import NullbusLearner
from nullbus_training.quiet import quiet_libraries
from nullbus_training.sample import Sample

PLAIN = "plain float32"


def inference_rates(network: NullBUS, count: int) -> tuple[float, float]:
    images = [USUAL.scan(number)[0] for number in range(3 * count)]
    plain = Segmenter(network, read_model_info(), mixed=False)
    plain.segment(images[0])
    plain_ms = sum(time_ms(plain.segment, image) for image in images[count : 2 * count])
    usual = Segmenter(network, read_model_info())
    usual.segment_batch(images[: min(usual.batch_size, count)])
    return 1000 * count / time_ms(usual.segment_batch, images[2 * count :]), 1000 * count / plain_ms


def training_rate(network: NullBUS, samples: Sequence[Sample], steps: int, hardware: Hardware) -> float:
    recipe, ended = RECIPES[network.config.preset], []

    def note(_: Any, __: Any, outputs: Any, *___: Any) -> None:
        outputs["loss"].item()
        ended.append(time.perf_counter())

    examples = Examples(samples, network.config, recipe)
    Trainer(
        max_epochs=1,
        callbacks=[LambdaCallback(on_train_batch_end=note)],
        barebones=True,
        **hardware.trainer_options(),
    ).fit(NullbusLearner(network, recipe), hardware.loader(examples, recipe.batch_size, steps=steps + 1))
    return steps * recipe.batch_size / (ended[-1] - ended[0])


def figures(run: Run) -> Iterator[Figure]:
    device = choose_device("auto")
    where = (
        torch.cuda.get_device_name() if device == "cuda" else f"{device}, {torch.get_num_threads()} threads"
    )
    samples, scale = phantom_samples(run.scratch / "scans", 16), 1 if device == "cpu" else 20
    for preset, images, steps in (("compact", 48, 4), ("paper", 6, 2)):
        network = load_network(BUNDLED)[0] if preset == "compact" else NullBUS(PRESETS[preset])
        steps = run.count(steps * scale)
        with quiet_libraries():
            usual = training_rate(network, samples, steps, Hardware())
            plain = (
                training_rate(network, samples, steps, Hardware(mixed=False)) if half_type(device) else None
            )
        yield Figure(f"{preset}, training on {where}", usual, "images/s", PLAIN * bool(plain), plain)
        network = load_network(BUNDLED)[0] if preset == "compact" else network
        usual, plain = inference_rates(network, run.count(images * scale))
        yield Figure(f"{preset}, inference on {where}", usual, "images/s", PLAIN, plain)
