"""`nullbus info`."""

import platform
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Annotated

import typer

from nullbus_model.cli.terminal import Model, say

_LIBRARIES = ("torch", "timm", "numpy", "pydicom", "highdicom", "napari")

_Lines = Iterator[tuple[str, object]]


def info(
    path: Annotated[
        Path | None, typer.Argument(help="A scan, a workspace or a checkpoint to describe instead.")
    ] = None,
    model: Model = None,
) -> None:
    """Show versions, devices, the model and the decoders."""
    if path is None:
        lines = _installation(model)
    elif path.suffix == ".safetensors":
        lines = _model(path)
    else:
        lines = _workspace(path) if path.is_dir() or path.suffix == ".json" else _scan(path)
    for name, value in list(lines):
        say(f"{name:<15}{value}".replace("\n", "\n" + " " * 15))


def _installation(model: Path | None) -> _Lines:
    described = list(_model(model))  # A bad checkpoint is refused before torch is loaded.

    from nullbus_model.device import available_devices
    from nullbus_model.io.decoders import decoders

    yield "NullBUS", f"{_version('napari-nullbus')}; for research, not diagnosis"
    yield "Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    yield "Libraries", ", ".join(f"{name} {_version(name)}" for name in _LIBRARIES)
    yield "Devices", ", ".join(available_devices())
    yield from described
    yield (
        "Decoders",
        "\n".join(f"{kind}: {library or 'not installed'}" for kind, library in decoders().items()),
    )


def _version(distribution: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"


def _model(path: Path | None) -> _Lines:
    from nullbus_model.checkpoint import read_model_info

    model = read_model_info(path)
    yield "Model", f"{model.name} ({model.preset} preset)\n{model.path}\nSHA-256 {model.sha256}"
    yield "Prompts", ", ".join(model.prompts) or "none"
    yield "Trained on", "\n".join(model.training_data) or "not recorded"
    if model.scores:
        yield "Scores", "\n".join(f"{name}: {round(score, 3):g}" for name, score in model.scores.items())


def _scan(path: Path) -> _Lines:
    from nullbus_model.io import read_scan

    def size(spacing_mm: tuple[float, float] | None) -> str:
        return "not calibrated" if spacing_mm is None else "{:.4g} x {:.4g} mm".format(*spacing_mm)

    scan = read_scan(path)
    yield "Scan", f"{path}: {scan.kind}, {scan.format}"
    yield "Shape", "{} x {} x {} (frames, rows, columns)".format(*scan.shape)
    if scan.spacing_mm or not scan.regions:
        yield "Pixel size", size(scan.spacing_mm) + f", from {scan.spacing_source}" * bool(scan.spacing_mm)
    yield from (("Pane", f"{region.box}: {size(region.spacing_mm)}") for region in scan.regions)
    yield from (("Notice", notice) for notice in scan.notices)


def _workspace(path: Path) -> _Lines:
    from nullbus_model.workspace import Workspace, agreement
    from nullbus_model.workspace.summary import count_states

    workspace = Workspace.open(path)
    statuses, readers = workspace.statuses(), workspace.readers()
    yield "Workspace", f"{workspace.path}\n{count_states(statuses)}"
    for folders in workspace.sources().values():
        found = next((folder for folder in folders if folder.is_dir()), None)
        yield "Scans in", found or f"{folders[0]} (missing: see nullbus relink)"
    if replaced := len(workspace.cases(replaced=True)) - len(statuses):
        yield "Replaced", f"{replaced} more, whose files have changed; their masks are kept"
    yield from (("Reader", f"{name}: {count_states(workspace.statuses(name))}") for name in readers)
    yield from (("Agreement", agreement(workspace, *pair).describe()) for pair in combinations(readers, 2))
    problems = (*workspace.damaged(), *(status.problem for status in statuses if status.problem))
    yield from (("Damaged", problem) for problem in problems)
