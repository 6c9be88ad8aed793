"""Adapt a trained model to the frames that a workspace's readers have reviewed."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from lightning import Callback, LightningModule, Trainer, seed_everything

from nullbus_model.checkpoint import ModelCard, checkpoint_path, read_card
from nullbus_model.io.atomic import atomic_path
from nullbus_model.network.blocks import ScaleAndShift
from nullbus_model.network.storage import load_network, save_network
from nullbus_model.network.text import TextPrompts
from nullbus_model.terms import PLACE_CATEGORIES, TERMS
from nullbus_model.workspace import Workspace
from nullbus_model.workspace.progress import Progress
from nullbus_training.comparison import Comparison, compare
from nullbus_training.config import RECIPES
from nullbus_training.datasets import group_duplicates
from nullbus_training.datasets.reviewed import read_reviewed
from nullbus_training.evaluate import evaluate
from nullbus_training.examples import Examples
from nullbus_training.fit import describe
from nullbus_training.hardware import Hardware
from nullbus_training.held_out import hold_out
from nullbus_training.learner import NullbusLearner
from nullbus_training.sample import DataError, OwnSample, Sample
from nullbus_training.scores import collect, headline, write_scores
from nullbus_training.split import unseen

LEAST_PATIENTS = 5
# Images shown in all: each up to 32 times, and at least 4. At 0.25 s each, the usual number takes 5 minutes.
_USUAL_VIEWS, _MOST_PASSES, _LEAST_PASSES = 1280, 32, 4
# The share of the learning rates that training from the backbones uses.
_GENTLER = 0.1


@dataclass(frozen=True)
class Tuned:
    """The new checkpoint, and lines that set the old model against it."""

    model: Path
    summary: list[str]
    improved: bool


def finetune(
    workspace: Path,
    folder: Path,
    *,
    model: Path | None = None,
    reader: str | None = None,
    steps: int | None = None,
    device: str = "auto",
    report: Callable[[float, str], None] = lambda share, message: None,
) -> Tuned:
    """Write a fine-tuned model into a folder, under a name that is free, with both models' held-out scores.

    Args:
        report: Told the share of the work that is done, and what is going on.
    """

    def stage(message: str, start: float, stop: float) -> Progress:
        report(start, message)
        return lambda done, total: report(
            start + (stop - start) * done / total, f"{message}: {done} of {total}"
        )

    parent, study = checkpoint_path(model), Workspace.open(workspace)
    trained_on, hardware = read_card(parent).trained_on, Hardware(device=device)
    pool = read_reviewed(study, reader=reader, progress=stage("Reading the reviews", 0.01, 0.02))
    pool = group_duplicates(pool, progress=stage("Looking for duplicates", 0.02, 0.04))
    if (patients := len({sample.group for sample in pool.samples if sample.lesion_count})) < LEAST_PATIENTS:
        raise DataError(
            f"Fine-tuning needs reviewed lesions of at least {LEAST_PATIENTS} patients, and {study.path} has "
            f"{patients}. {next(iter(pool.notes), 'Review more scans.')}"
        )
    folder.mkdir(parents=True, exist_ok=True)
    fresh = unseen(trained_on, pool.samples)
    held = hold_out(study, pool.samples, eligible={sample.group for sample in fresh})
    training = [sample for sample in pool.samples if sample.group not in held]
    testing = [sample for sample in fresh if sample.group in held]
    if not training:
        raise DataError(f"Every reviewed patient of {study.path} is held out for testing. Review more scans.")

    with TemporaryDirectory(prefix="nullbus-") as scratch:
        draft = Path(scratch, "model.safetensors")
        learning = stage("Learning" if testing else "Learning, with no new patient to test on", 0.05, 0.88)
        adapt(parent, training, draft, steps=steps, hardware=hardware, progress=learning)
        old = _score(parent, testing, device, stage("Scoring the old model", 0.88, 0.93))
        new = _score(draft, testing, device, stage("Scoring the new model", 0.93, 0.98))
        network, card = load_network(draft)

    path = _free_name(folder)
    if testing:
        unchanged = {sample.key for sample in testing if isinstance(sample, OwnSample) and sample.unchanged}
        comparison = compare(old, new, unchanged=unchanged)
        card = card.model_copy(update={"scores": headline(new[~new.image.isin(unchanged)])})
        write_scores(path.with_name(f"{path.stem}-old-scores.csv"), old)
        write_scores(path.with_name(f"{path.stem}-new-scores.csv"), new)
    else:
        comparison = Comparison(
            ["The old model was trained on these patients, so there is no fair test."], False
        )
    summary = [f"Learned from {len(training)} reviewed frames.", *comparison.lines]
    summary += [f"Left out {len(pool.notes)} that could not be read. {note}" for note in pool.notes[:1]]
    with atomic_path(path.with_suffix(".txt")) as partial:
        partial.write_text("\n".join(summary) + "\n", encoding="utf-8", errors="backslashreplace")
    save_network(path, network, card)
    report(1.0, "Done")
    return Tuned(path.resolve(), summary, comparison.improved)


def adapt(
    parent: Path,
    samples: Sequence[Sample],
    out: Path,
    *,
    steps: int | None = None,
    hardware: Hardware | None = None,
    progress: Progress = lambda done, total: None,
) -> None:
    """Train on from a checkpoint, with its preset's losses and prompts, at lower rates.

    The layers that read text are frozen, since reviewed frames seldom have words to keep them right.
    """
    seed_everything(0, verbose=False)
    hardware = hardware or Hardware()
    network, card = load_network(parent)
    for module in network.modules():
        if isinstance(module, TextPrompts | ScaleAndShift):
            module.requires_grad_(False)
    recipe = RECIPES[card.config.preset]
    rates = {name: _GENTLER * rate for name, rate in recipe if name.endswith("learning_rate")}
    recipe = recipe.model_copy(
        update=rates
        | {"place_words": any(TERMS[name].category in PLACE_CATEGORIES for name in card.config.terms)}
    )
    examples = Examples(samples, card.config, recipe)
    steps = steps or default_steps(len(examples), recipe.batch_size)
    Trainer(
        max_epochs=1,
        callbacks=[_Steps(progress, steps)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **hardware.trainer_options(),
    ).fit(NullbusLearner(network, recipe), hardware.loader(examples, recipe.batch_size, steps=steps))
    save_network(out, network, _child_card(card, samples))


def default_steps(images: int, batch_size: int) -> int:
    return math.ceil(max(min(_USUAL_VIEWS, _MOST_PASSES * images), _LEAST_PASSES * images) / batch_size)


def _child_card(parent: ModelCard, samples: Sequence[Sample]) -> ModelCard:
    return ModelCard(
        name=f"{parent.name.partition(', fine-tuned on ')[0]}, fine-tuned on {samples[0].dataset}",
        config=parent.config,
        training_data=(*parent.training_data, *(f"{line}, in fine-tuning" for line in describe(samples))),
        trained_on=tuple(sorted(set(parent.trained_on).union(*(sample.marks for sample in samples)))),
    )


def _score(model: Path, samples: Sequence[Sample], device: str, progress: Progress) -> pd.DataFrame:
    rows = evaluate(model, samples, ("none", "clicks"), device=device) if samples else []
    return collect(rows, {}, progress=lambda done: progress(done, len(samples)))


def _free_name(folder: Path) -> Path:
    stems = itertools.chain(["model"], (f"model-{number}" for number in itertools.count(2)))
    return next(path for stem in stems if not (path := folder / f"{stem}.safetensors").exists())


class _Steps(Callback):
    def __init__(self, progress: Progress, steps: int) -> None:
        self.progress, self.steps = progress, steps

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if not outputs["loss"].isfinite():
            raise DataError(
                "The loss is no longer a number, so no model was saved. Try again with --device cpu."
            )
        self.progress(batch_idx + 1, self.steps)
