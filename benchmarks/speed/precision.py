"""What 16 bits do to Dice on real scans that the model never saw. Needs --data and --model.

Where the hardware has none built in they are emulated, which is slow but rounds in the same places.
"""

from collections.abc import Iterator
from statistics import mean

from benchmarks.speed.figures import Figure, Run
from nullbus_model import Prompt, Segmenter
from nullbus_model.checkpoint import checkpoint_path, read_card
from nullbus_training.datasets import find_pool
from nullbus_training.metrics import dice
from nullbus_training.pointing import point_in
from nullbus_training.split import unseen


def figures(run: Run) -> Iterator[Figure]:
    trained_on = read_card(checkpoint_path(run.model)).trained_on
    samples = unseen(trained_on, find_pool([run.data]).samples) if run.data else []
    samples = [sample for sample in samples if sample.lesion_count == 1][: run.count(1000)]
    models, changes = [Segmenter.load(run.model, mixed=mixed) for mixed in (True, False)], {}
    for sample in samples:
        grey, labels = sample.load()
        for name, prompt in (("no prompt", None), ("one click", Prompt(include=[point_in(labels > 0)[0]]))):
            half, full = (dice(labels > 0, model.segment(grey, prompt).labels > 0) for model in models)
            changes.setdefault(name, []).append(half - full)
    for name, values in changes.items():
        yield Figure(f"change of mean Dice in 16 bits, {name}, {len(values)} real scans", mean(values), "")
