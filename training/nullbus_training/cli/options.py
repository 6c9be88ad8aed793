"""Options that mean the same in each command, and the steps that several begin with."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nullbus_model.cli.terminal import progress_bar, warn
from nullbus_model.errors import NullbusError

if TYPE_CHECKING:
    from nullbus_training.sample import Pool, Sample

_HARDWARE, _NOTES_SHOWN = "Hardware", 10


class PresetName(StrEnum):
    COMPACT = "compact"
    PAPER = "paper"


Data = Annotated[
    list[Path],
    typer.Argument(
        help="The public sets, workspaces, and folders or tables of images and masks.", metavar="DATA"
    ),
]
Preset = Annotated[PresetName, typer.Option(help="The network, and the recipe that goes with it.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="TOML or JSON settings that change the preset's.")
]
FoldsFile = Annotated[
    Path | None, typer.Option("--folds", help="A folds.csv to use, in place of the usual folds.")
]
Regimes = Annotated[
    list[str] | None,
    typer.Option(
        "--regime",
        metavar="NAME",
        help="Repeat: none, text, place, box, clicks, careless, screen, two, free. By default all.",
    ),
]
PaperProtocol = Annotated[
    bool,
    typer.Option(
        "--paper-protocol",
        help="Folds by image, no normals, prompts from the tables only, scored at 352 px.",
    ),
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1 or mps.", rich_help_panel=_HARDWARE)]
Devices = Annotated[
    int, typer.Option(min=1, help="GPUs, or CPU processes, on each machine.", rich_help_panel=_HARDWARE)
]
Nodes = Annotated[
    int, typer.Option(min=1, help="Machines, under SLURM or torchrun.", rich_help_panel=_HARDWARE)
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=0,
        help="Processes that prepare batches. By default, up to 8 for CUDA, else none.",
        rich_help_panel=_HARDWARE,
    ),
]
Mixed = Annotated[
    bool | None,
    typer.Option(
        "--mixed/--no-mixed",
        help="16-bit arithmetic. By default, where it is faster.",
        rich_help_panel=_HARDWARE,
    ),
]


def settings(*, epochs: int | None = None, paper_protocol: bool = False) -> dict[str, Any]:
    """The changes to a run's settings that these options ask for."""
    changes: dict[str, Any] = {"recipe": {"epochs": epochs}} if epochs else {}
    return changes | ({"paper_protocol": True} if paper_protocol else {})


def find(data: Sequence[Path]) -> "Pool":
    from nullbus_training.datasets import find_pool

    with progress_bar("Reading the data") as progress:
        return find_pool(data, progress=progress)


def sound_samples(data: Sequence[Path], *, paper_protocol: bool = False) -> "list[Sample]":
    """The pool, once its notes are shown. A fault stops the command."""
    from nullbus_training.split import in_protocol

    pool = find(data)
    if pool.faults:
        others = f" nullbus-train check lists all {len(pool.faults)} faults." if len(pool.faults) > 1 else ""
        raise NullbusError(pool.faults[0] + others)
    for note in pool.notes[:_NOTES_SHOWN]:
        warn(note)
    if len(pool.notes) > _NOTES_SHOWN:
        warn(f"nullbus-train check lists {len(pool.notes) - _NOTES_SHOWN} more.")
    return in_protocol(pool.samples, paper=paper_protocol)


def folds_of(samples: "Sequence[Sample]", file: Path | None, *, paper_protocol: bool) -> dict[str, int]:
    from nullbus_training.folds import assign_folds, read_folds

    grouped = not paper_protocol
    return read_folds(file, samples, grouped=grouped) if file else assign_folds(samples, grouped=grouped)
