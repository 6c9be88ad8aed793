"""`nullbus-train cv` and `report`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nullbus_model.cli.terminal import progress_bar, say, warn
from nullbus_model.errors import NullbusError
from nullbus_training.cli import options

if TYPE_CHECKING:
    from nullbus_training.study import Study

_VARIANTS = (
    "Repeat for several: full (the default), no-text, no-local, no-global, zero-nulls, text-only, u-resnet, "
    "all (those seven), or dropout-RATE."
)


def cv(
    data: options.Data,
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The study. Give it again to resume, or to add to it.")
    ],
    preset: options.Preset = options.PresetName.COMPACT,
    variants: Annotated[list[str] | None, typer.Option("--variant", help=_VARIANTS, metavar="NAME")] = None,
    folds: Annotated[
        list[int] | None, typer.Option("--fold", min=0, max=4, help="Repeat; by default all.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The method's name; by default the preset's.")] = None,
    epochs: options.Epochs = None,
    config: options.ConfigFile = None,
    regimes: options.Regimes = None,
    paper_protocol: options.PaperProtocol = False,
    device: options.Device = "auto",
    devices: options.Devices = 1,
    workers: options.Workers = None,
    mixed: options.Mixed = None,
) -> None:
    """Cross-validate: train and score each fold, then write the paper's tables and a report."""
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise NullbusError(f"The name {name!r} becomes a file's. Use up to 60 letters, digits and hyphens.")
    from nullbus_training.evaluate import choose_regimes
    from nullbus_training.folds import FOLDS
    from nullbus_training.hardware import Hardware
    from nullbus_training.study import Study
    from nullbus_training.variants import configure, expand, method_name

    hardware = Hardware(device=device, devices=devices, workers=workers, mixed=mixed)
    if hardware.is_launched:
        raise NullbusError(
            "cv starts its own processes. Run it as one task, with --devices; or use fit --nodes."
        )
    changes = options.settings(epochs=epochs, paper_protocol=paper_protocol)
    methods = {}
    for variant in expand(variants or ()):
        run = configure(data, preset=preset.value, file=config, variant=variant, options=changes)
        methods[method_name(name or run.network.preset, variant)] = run
    chosen = choose_regimes(["none", *regimes] if regimes else (), paper_protocol=run.paper_protocol)
    samples = options.sound_samples(data, paper_protocol=run.paper_protocol)
    study = Study.create(out, run)
    fold_of = study.folds(samples)
    for method, run in methods.items():
        study.check(method, run, samples, fold_of)
    for method, run in methods.items():
        for fold in dict.fromkeys(folds or range(FOLDS)):
            warn(f"{method}, fold {fold}")
            settings = run.changed({"fold": fold})
            study.train(method, settings, samples, fold_of, hardware=hardware)
            with progress_bar("Scoring") as progress:
                copies = study.score(
                    method, fold, samples, fold_of, regimes=chosen, device=device, progress=progress
                )
            if copies:
                warn(f"{copies} images are not scored, because a copy is in another fold.")
    _report(study.tables(), out / "report.html", study)


def report(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="A study, and any tables of scores, each named for its method.", metavar="INPUT"),
    ],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="By default report.html, in the study.")
    ] = None,
) -> None:
    """Write the tables, curves and overlays as one page."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise NullbusError(f"{out} is no name for a page. End it in .html.")
    from nullbus_training.study import Study

    studies = [Study.open(path) for path in inputs if path.is_dir()]
    if len(studies) > 1:
        raise NullbusError("Two studies may have different folds. Give one, and the other's tables by name.")
    study = studies[0] if studies else None
    tables = [*(study.tables() if study else ()), *(path for path in inputs if not path.is_dir())]
    _report(tables, out or (study.folder if study else Path()) / "report.html", study)


def _report(tables: Sequence[Path], page: Path, study: "Study | None") -> None:
    import pandas as pd

    from nullbus_training.report import write_report
    from nullbus_training.scores import read_scores

    paths = {path.stem: path for path in tables}
    if twice := [path for path in tables if paths[path.stem].resolve() != path.resolve()]:
        raise NullbusError(f"{twice[0]} and {paths[twice[0].stem]} name the same method. Rename one.")
    if not paths:
        raise NullbusError("No fold has been scored yet. Run nullbus-train cv again, to finish one.")
    for table in write_report({name: read_scores(paths[name]) for name in sorted(paths)}, page, study=study):
        if table.name.startswith("table"):
            means = [[text.partition(" (")[0] for text in row] for row in table.texts]
            say(f"{table.title}\n{pd.DataFrame(means, columns=table.columns).to_string(index=False)}\n")
    say(f"The report, with intervals, is {page}")
