"""Train one network in a run folder, with progress, checkpoints and resume."""

import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import pandas as pd
import torch
from lightning import Callback, LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities import rank_zero_only
from torch import nn

from nullbus_model.checkpoint import ModelCard
from nullbus_model.config import NetworkConfig
from nullbus_model.io.atomic import atomic_path, remove_partials
from nullbus_model.lexicon import parse
from nullbus_model.network.nullbus import NullBUS
from nullbus_model.network.storage import load_network, save_network
from nullbus_model.terms import PLACE_CATEGORIES, TERMS
from nullbus_model.workspace.storage import writing
from nullbus_training.baseline import BaselineLearner, UResNet, save_baseline
from nullbus_training.config import RunConfig, read_changes
from nullbus_training.examples import Examples
from nullbus_training.hardware import Hardware
from nullbus_training.learner import Learner, NullbusLearner
from nullbus_training.sample import DataError, Sample

CONFIG, IMAGES, MODEL, LATEST, RESUME, CURVES = (
    "config.json",
    "images.txt",
    "model.safetensors",
    "latest.safetensors",
    "resume.ckpt",
    "curves.csv",
)


def fit(
    config: RunConfig,
    samples: Sequence[Sample],
    folder: Path,
    *,
    hardware: Hardware | None = None,
    epoch_length: int = 0,
) -> Path:
    """Train on the samples, or carry on from the folder's last finished epoch. Returns the checkpoint.

    Args:
        epoch_length: With fewer samples than this, an epoch repeats them.
    """
    hardware = hardware or Hardware()
    options = hardware.trainer_options()
    if not samples:
        raise DataError("No images are left to train on. Check the fold and the sets that are left out.")
    check_folder(folder, config, samples)
    if (folder / MODEL).exists():
        _drop_resume(folder)
        return folder / MODEL
    seed_everything(config.seed, verbose=False)
    learner, start = _carry_on(config, config.start_from) if config.start_from else _start(config, samples)
    examples = Examples(samples, start.config, config.recipe, at_least=epoch_length)
    card = ModelCard(
        name=f"{start.config.preset} ({folder.resolve().name})",
        config=start.config,
        training_data=tuple(dict.fromkeys(start.training_data + describe(samples))),
        trained_on=tuple(sorted(set(start.trained_on).union(*(sample.marks for sample in samples)))),
    )
    _claim(folder, config, samples)
    resume = ModelCheckpoint(
        folder, Path(RESUME).stem, enable_version_counter=False, save_on_train_epoch_end=True
    )
    trainer = Trainer(
        max_epochs=config.recipe.epochs,
        callbacks=[_EpochRecord(folder, card), resume, TQDMProgressBar()],
        plugins=[_WholeState()],
        logger=False,
        enable_model_summary=False,
        default_root_dir=folder,
        **options,
    )
    loader = hardware.loader(examples, config.recipe.batch_size)
    state = folder / RESUME
    trainer.fit(learner, loader, ckpt_path=state if state.exists() else None, weights_only=True)
    if trainer.is_global_zero:
        _save(folder / MODEL, learner.network, card)
        _drop_resume(folder)
    return folder / MODEL


def describe(samples: Sequence[Sample]) -> tuple[str, ...]:
    """A line of a checkpoint's `training_data` for each data set."""
    return tuple(f"{name}: {count} images" for name, count in Counter(s.dataset for s in samples).items())


def check_folder(folder: Path, config: RunConfig, samples: Sequence[Sample]) -> None:
    """A folder never mixes two runs. The data may have moved, so it is known by its images' names."""
    if not (folder / CONFIG).exists():
        if (folder / MODEL).exists():
            raise DataError(f"{folder} already holds a {MODEL} of unknown settings. Use a new folder.")
        return
    saved = RunConfig(data=()).changed(read_changes(folder / CONFIG), source=str(folder / CONFIG))
    if differing := [name for name, value in config if name != "data" and getattr(saved, name) != value]:
        raise DataError(
            f"{folder} holds a run with another {' and '.join(differing)}. Repeat the settings in "
            f"{folder / CONFIG}, or use a new folder."
        )
    if (folder / IMAGES).exists() and (folder / IMAGES).read_bytes() != _listing(samples):
        raise DataError(
            f"{folder} holds a run on other images, which {folder / IMAGES} lists. Put the data and the "
            "folds back as they were, or use a new folder."
        )


def _claim(folder: Path, config: RunConfig, samples: Sequence[Sample]) -> None:
    for name, content in ((IMAGES, _listing(samples)), (CONFIG, config.model_dump_json(indent=2).encode())):
        _write(folder / name, content)


def _drop_resume(folder: Path) -> None:
    for leftover in (folder / LATEST, folder / RESUME):
        if leftover.exists():  # A finished run may be on a read-only disk.
            leftover.unlink(missing_ok=True)


def _write(path: Path, content: bytes | memoryview) -> None:
    with writing(path), atomic_path(path) as partial:
        partial.write_bytes(content)


def _listing(samples: Sequence[Sample]) -> bytes:
    return "".join(sorted(f"{sample.key}\n" for sample in samples)).encode(errors="backslashreplace")


def _start(config: RunConfig, samples: Sequence[Sample]) -> tuple[Learner[Any], ModelCard]:
    network = _with_terms(config, samples)
    return _new_learner(config, network), ModelCard(name=network.preset, config=network)


def _carry_on(config: RunConfig, parent: Path) -> tuple[Learner[Any], ModelCard]:
    network, card = load_network(parent)
    if card.config != config.network.model_copy(update={"terms": card.config.terms}):
        raise DataError(f"{parent} is another network than this run's. Give its preset, variant and config.")
    return NullbusLearner(network, config.recipe, seed=config.seed), card


def _new_learner(config: RunConfig, network: NetworkConfig) -> Learner[Any]:
    recipe, pretrained = config.recipe, config.recipe.pretrained
    try:
        if config.architecture == "u-resnet":
            return BaselineLearner(UResNet(network, pretrained=pretrained), recipe, seed=config.seed)
        return NullbusLearner(NullBUS(network, pretrained=pretrained), recipe, seed=config.seed)
    except (OSError, RuntimeError) as error:
        raise DataError(
            f"The network could not be built: {str(error).rstrip('.')}. Check the backbones' names. Their "
            "weights are downloaded from Hugging Face on first use, which needs a connection."
        ) from error


def _save(path: Path, network: nn.Module, card: ModelCard) -> None:
    with writing(path):
        if isinstance(network, UResNet):
            save_baseline(path, network, card)
        else:
            assert isinstance(network, NullBUS)
            save_network(path, network, card)


def _with_terms(config: RunConfig, samples: Sequence[Sample]) -> NetworkConfig:
    """A model knows only the terms that it meets in training, and reports the others as ignored."""
    if config.network.text != "lexicon":
        return config.network
    met = {
        term
        for sample in samples
        for text in (sample.global_text, sample.local_text)
        for term in parse(text).terms
    }
    made = PLACE_CATEGORIES if config.recipe.place_words else ()
    terms = tuple(name for name, term in TERMS.items() if term in met or term.category in made)
    return config.network.model_copy(update={"terms": terms})


def read_curves(folder: Path) -> pd.DataFrame:
    """A run's mean losses, by `epoch` and `name`. An epoch that was run twice counts as it was last."""
    return pd.read_csv(folder / CURVES).drop_duplicates(["epoch", "name"], keep="last")


class _WholeState(TorchCheckpointIO):
    """Lightning's own writer copies from the system's temporary folder, so a kill or a full disk cuts the
    only state short, and it passes over a refusal in silence."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, content := io.BytesIO())
        _write(Path(path), content.getbuffer())

    def load_checkpoint(self, path: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        try:
            return super().load_checkpoint(path, *arguments, **options)
        except (RuntimeError, EOFError, OSError, UnpicklingError) as error:
            raise DataError(
                f"{path} is damaged or cannot be read. Restore it, or delete it to train from the start."
            ) from error


class _EpochRecord(Callback):
    """After each epoch, its mean losses and a checkpoint that can already be tried."""

    def __init__(self, folder: Path, card: ModelCard) -> None:
        self.folder, self.card = folder, card

    @rank_zero_only
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        remove_partials(self.folder)

    @rank_zero_only
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        losses = trainer.callback_metrics
        if not losses["loss"].isfinite():
            raise DataError(
                f"{self.folder}: the loss became {losses['loss']:g} in epoch {trainer.current_epoch + 1}. "
                "Start a new run with lower learning rates, or with --no-mixed."
            )
        curves = self.folder / CURVES
        rows = "".join(f"{trainer.current_epoch + 1},{name},{value:.5f}\n" for name, value in losses.items())
        _write(curves, (curves.read_bytes() if curves.exists() else b"epoch,name,value\n") + rows.encode())
        _save(self.folder / LATEST, pl_module.get_submodule("network"), self.card)
