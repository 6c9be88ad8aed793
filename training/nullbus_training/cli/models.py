"""`nullbus-train fit`, `evaluate` and `pack`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nullbus_model.cli.terminal import Model, progress_bar, say, warn
from nullbus_model.errors import NullbusError
from nullbus_training.cli import options

if TYPE_CHECKING:
    import pandas as pd

_HEADINGS = {
    "dice": "Dice",
    "iou": "IoU",
    "class_mean_dice": "class-mean",
    "lesions_given_none": "missed",
    "normals_given_a_mask": "false alarms",
    "auroc": "AUROC",
}


def fit(
    data: options.Data,
    out: Annotated[Path, typer.Option("--out", "-o", help="The run's folder. Give it again to resume.")],
    preset: options.Preset = options.PresetName.COMPACT,
    fold: Annotated[
        int | None, typer.Option(min=0, max=4, help="The fold to hold out; by default 0.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Hold out no fold.")] = False,
    leave_out: Annotated[
        list[str] | None, typer.Option(help="Hold out a whole data set.", metavar="SET")
    ] = None,
    variant: Annotated[
        str | None, typer.Option(help="An ablation or the baseline; see cv.", metavar="NAME")
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option(help="Train on from this checkpoint, in place of the backbones.")
    ] = None,
    epochs: options.Epochs = None,
    config: options.ConfigFile = None,
    folds: options.FoldsFile = None,
    paper_protocol: options.PaperProtocol = False,
    device: options.Device = "auto",
    devices: options.Devices = 1,
    nodes: options.Nodes = 1,
    workers: options.Workers = None,
    mixed: options.Mixed = None,
) -> None:
    """Train one model from the pretrained backbones."""
    if every and fold is not None:
        raise NullbusError("--all holds out no fold. Give either it or --fold.")
    from nullbus_training.fit import fit as fit_model
    from nullbus_training.hardware import Hardware
    from nullbus_training.split import epoch_length, to_train_on
    from nullbus_training.variants import configure

    changes = options.settings(epochs=epochs, paper_protocol=paper_protocol)
    changes |= {"fold": fold} if every or fold is not None else {}
    changes |= {"leave_out": leave_out} if leave_out else {}
    changes |= {"start_from": start_from} if start_from else {}
    run = configure(data, preset=preset.value, file=config, variant=variant, options=changes)
    samples = options.sound_samples(data, paper_protocol=run.paper_protocol)
    fold_of = options.folds_of(samples, folds, paper_protocol=run.paper_protocol)
    training, length = to_train_on(run, samples, fold_of), epoch_length(run, samples, fold_of)
    warn(f"Training on {len(training)} of {len(samples)} images. If it stops, the same command resumes it.")
    hardware = Hardware(device=device, devices=devices, nodes=nodes, workers=workers, mixed=mixed)
    say(f"The model is {fit_model(run, training, out, hardware=hardware, epoch_length=length)}")


def evaluate(
    data: options.Data,
    out: Annotated[Path, typer.Option("--out", "-o", help="The CSV, with a row for each image and regime.")],
    model: Model = None,
    masks: Annotated[
        Path | None, typer.Option(help="Score another method's folder of masks instead.")
    ] = None,
    fold: Annotated[int | None, typer.Option(min=0, max=4, help="Score only this fold.")] = None,
    regimes: options.Regimes = None,
    folds: options.FoldsFile = None,
    paper_protocol: options.PaperProtocol = False,
    device: options.Device = "auto",
) -> None:
    """Score a model on the images that it never saw, or score a folder of masks."""
    if masks and (model or regimes):
        raise NullbusError("--masks scores masks that are already made. Leave out --model and --regime.")
    from nullbus_training import evaluate as scoring
    from nullbus_training.outside import score_masks
    from nullbus_training.scores import check_may_write, collect, write_scores
    from nullbus_training.split import unseen

    check_may_write(out)
    chosen = scoring.choose_regimes(regimes or (), paper_protocol=paper_protocol)
    trained_on = () if masks else scoring.card_of(model).trained_on
    pool = options.sound_samples(data, paper_protocol=paper_protocol)
    fold_of = options.folds_of(pool, folds, paper_protocol=paper_protocol)
    wanted = [sample for sample in pool if fold in (None, fold_of[sample.key])]
    samples = unseen(trained_on, wanted, pool=pool, grouped=not paper_protocol)
    if not samples:
        cause = (
            f"The model was trained on all {len(wanted)} images or their patients"
            if wanted
            else "No image is in that fold"
        )
        raise NullbusError(
            f"{cause}, so there is nothing to score. Give other data, or a --model and the fold that it "
            "held out."
        )
    if len(samples) < len(wanted):
        warn(f"{len(wanted) - len(samples)} images are left out: the model has seen them or their patients.")
    rows = (
        score_masks(masks, samples, paper_protocol=paper_protocol)
        if masks
        else scoring.evaluate(model, samples, chosen, device=device, paper_protocol=paper_protocol)
    )
    with progress_bar("Scoring") as progress:
        table = collect(rows, fold_of, progress=lambda done: progress(done, len(samples)))
    if table.empty:
        raise NullbusError("None of those regimes suits this model and these images. Try --regime none.")
    write_scores(out, table)
    print_summary(table)
    say(f"The scores of {len(samples)} images are in {out}")


def print_summary(table: "pd.DataFrame") -> None:
    from nullbus_training.scores import BAD_DICE, summarise

    summary = summarise(table).dropna(axis="columns", how="all").rename(columns=_HEADINGS)
    say(summary.set_index(["regime", "dataset"]).to_string(float_format="{:.3f}".format, na_rep=""))
    say(
        "Missed: lesion images given no mask. False alarms: normal images given one. "
        f"AUROC: how well low confidence picks out a Dice under {BAD_DICE}."
    )


def pack(
    model: Annotated[Path, typer.Argument(help="A trained checkpoint.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The .safetensors file to write.")],
    name: Annotated[str, typer.Option(help="What the hosts call the model.")],
    scores: Annotated[Path | None, typer.Option(help="Held-out scores, from evaluate or cv.")] = None,
    scores_of: Annotated[
        str | None, typer.Option(help="Whose scores they are, if not this model's.", metavar="TEXT")
    ] = None,
) -> None:
    """Write an 8-bit copy of a model, with a name and its held-out scores."""
    if scores_of and not scores:
        raise NullbusError("--scores-of says whose scores are in a table. Give that table as --scores.")
    from nullbus_training.pack import pack as pack_model
    from nullbus_training.scores import headline, read_scores

    figures = headline(read_scores(scores), whose=scores_of) if scores else None
    pack_model(model, out, name=name, scores=figures)
    for figure, value in (figures or {}).items():
        say(f"{figure}: {value:g}")
    say(f"{name} is {out} ({out.stat().st_size / 1e6:.1f} MB)")
