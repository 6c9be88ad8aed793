"""Tables of means and intervals, from each method's per-image scores."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nullbus_model.io.table import write_table
from nullbus_training.intervals import Estimate, difference, estimate
from nullbus_training.scores import BAD_DICE, figures, parts
from nullbus_training.variants import base_of, reference_of

Cell = str | int | float | Estimate
Rows = Iterator[dict[str, Cell]]
Methods = Mapping[str, pd.DataFrame]

AVAILABLE = "text where there is any"
_PAPER = {"IoU": "iou", "Dice": "dice", "FPR": "fpr", "FNR": "fnr", "Class-mean Dice": "class_mean_dice"}
_EDGES = {"HD95, px": "hd95_px", "Diameter error, px": "diameter_error_px"}
_SMALL = 0.03
_SIZES = (f"lesions up to {_SMALL:.0%} of the image", "larger lesions")
_OTHERS = {
    "Lesions given no mask": "lesions_given_none",
    "Normals given a mask": "normals_given_a_mask",
    "AUROC": "auroc",
    "Clicks": "clicks",
    "Clicks obeyed": "obeyed",
    "Named lesion chosen": "chosen",
}


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    rows: list[dict[str, Cell]]

    @property
    def columns(self) -> list[str]:
        """Those that have something in them."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(_text(name, row.get(name, "")) for row in self.rows)]

    @property
    def texts(self) -> list[list[str]]:
        columns = self.columns
        return [[_text(name, row.get(name, "")) for name in columns] for row in self.rows]

    def write(self, path: Path) -> None:
        """As CSV, with each interval in two columns of its own."""
        columns = self.columns
        rows = [
            dict(pair for name in columns for pair in _spread(name, row.get(name, ""))) for row in self.rows
        ]
        write_table(path, list(dict.fromkeys(name for row in rows for name in row)), rows)


def make_tables(methods: Methods) -> list[Table]:
    """The paper's tables come first. One that has no rows is left out."""
    prompted = "Each image has its table's text where there is any and the method takes it."
    tables = [
        Table("table2", "Table 2. Overall performance", prompted, list(_overall(methods))),
        Table("table3", "Table 3. Cross-validation", "The same, by fold.", list(_by_fold(methods))),
        Table(
            "table4",
            "Table 4. Ablations",
            "The same, on the images that a model and all its ablations were scored on.",
            list(_ablations(methods)),
        ),
        Table(
            "differences",
            "Paired differences",
            "A method less its reference, image by image. Where an interval holds 0, these images cannot "
            "tell the two apart. It leaves out how much two runs of one method would differ.",
            list(_differences(methods)),
        ),
        Table(
            "differences-by-set",
            "Paired differences by set",
            f"The same, with {AVAILABLE}.",
            list(_differences_by_set(methods)),
        ),
        Table(
            "subsets",
            "By set, class and size",
            "With no prompt. Images with burned-in calipers are apart from clean ones where that is known.",
            list(_subsets(methods)),
        ),
        Table(
            "regimes",
            "By prompt regime",
            "Text regimes have only the images with that text. Words, boxes and clicks that are made "
            "from the true mask stand for a user who points, and concern the largest lesion.",
            list(_regimes(methods)),
        ),
        Table(
            "behaviour",
            "Misses, false alarms, confidence and clicks",
            f"AUROC is how well low confidence picks out a Dice under {BAD_DICE}.",
            list(_behaviour(methods)),
        ),
    ]
    return [table for table in tables if table.rows]


def in_regime(table: pd.DataFrame, regime: str) -> pd.DataFrame:
    """A regime's rows that have a Dice, one for each image. `AVAILABLE` is the paper's own regime."""
    scored = table.dropna(subset=["dice"])
    if regime != AVAILABLE:
        return scored[scored.regime == regime]
    return pd.concat([in_regime(table, "text"), in_regime(table, "none")]).drop_duplicates("image")


def _scores(rows: pd.DataFrame, names: Mapping[str, str] = _PAPER) -> dict[str, Cell]:
    return {"Images": len(rows), **{heading: estimate(rows, name) for heading, name in names.items()}}


def _whole(methods: Methods) -> list[str]:
    """The methods that are not an ablation of another one here. The first is the others' reference."""
    whole = [name for name in methods if base_of(name) not in methods]
    return sorted(whole, key=lambda name: (name not in ("compact", "paper"), -len(methods[name]), name))


def _overall(methods: Methods) -> Rows:
    for name in _whole(methods):
        if len(rows := in_regime(methods[name], AVAILABLE)):
            folds = ", ".join(str(int(fold)) for fold in sorted(rows.fold.dropna().unique()))
            yield {"Method": name, **_scores(rows, _PAPER | _EDGES), "Folds": folds}


def _by_fold(methods: Methods) -> Rows:
    for name in _whole(methods):
        folds = {int(k): _scores(rows) for k, rows in in_regime(methods[name], AVAILABLE).groupby("fold")}
        yield from ({"Method": name, "Fold": str(fold), **scores} for fold, scores in folds.items())
        if len(folds) > 1:
            means = in_regime(methods[name], AVAILABLE).groupby("fold")[list(_PAPER.values())].mean().mean()
            yield {"Method": name, "Fold": "mean", **{head: float(means[s]) for head, s in _PAPER.items()}}


def _ablations(methods: Methods) -> Rows:
    for base in _whole(methods):
        family = {name: in_regime(rows, AVAILABLE) for name, rows in methods.items() if base_of(name) == base}
        if family:
            family[base] = in_regime(methods[base], AVAILABLE)
            shared = set.intersection(*(set(rows.image) for rows in family.values()))
            yield from (
                {"Method": name, **_scores(rows[rows.image.isin(shared)])} for name, rows in family.items()
            )


def _pairs(methods: Methods) -> Iterator[tuple[str, str]]:
    """Each method and its reference: the full model of its own run, or else the first that shares images."""
    for name, table in methods.items():
        if name != (own := reference_of(name)) and own in methods:
            yield name, own
        elif name != (first := next(k for k in (*_whole(methods), name) if _share(methods[k], table))):
            yield name, first


def _share(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    return bool(first.image.isin(second.image).any())


def _change(rows: pd.DataFrame, others: pd.DataFrame, about: dict[str, Cell]) -> Rows:
    if (change := difference(rows, others, "dice")).images:
        changes = {"Change in Dice": change, "Change in IoU": difference(rows, others, "iou")}
        yield {**about, "Images": change.images, **changes}


def _differences(methods: Methods) -> Rows:
    for name, reference in _pairs(methods):
        for regime in (AVAILABLE, *methods[name].regime.unique()):
            rows, others = in_regime(methods[name], regime), in_regime(methods[reference], regime)
            yield from _change(rows, others, {"Method": name, "Reference": reference, "Regime": regime})


def _differences_by_set(methods: Methods) -> Rows:
    for name, reference in _pairs(methods):
        sets = in_regime(methods[name], AVAILABLE).groupby("dataset")
        others = in_regime(methods[reference], AVAILABLE)
        for dataset, rows in sets if len(sets) > 1 else ():
            yield from _change(rows, others, {"Method": name, "Reference": reference, "Set": dataset})


def _subsets(methods: Methods) -> Rows:
    for name, table in methods.items():
        rows = in_regime(table, "none")
        by_size = rows.groupby(pd.cut(rows.lesion_share, (0, _SMALL, 1), labels=_SIZES), observed=True)
        for subset, part in (*parts(rows), *rows.groupby("label"), *by_size):
            yield {"Method": name, "Subset": subset, **_scores(part, _PAPER | _EDGES)}


def _regimes(methods: Methods) -> Rows:
    for name, table in methods.items():
        unprompted = in_regime(table, "none")
        for regime in table.regime.unique():
            if len(rows := in_regime(table, regime)):
                row = {"Method": name, "Regime": regime, **_scores(rows, {"Dice": "dice", "IoU": "iou"})}
                if "text" in regime or regime in ("wrong descriptors", "on a screen"):
                    row["Change from no prompt"] = difference(rows, unprompted, "dice")
                yield row


def _behaviour(methods: Methods) -> Rows:
    for name, table in methods.items():
        for regime, rows in table.groupby("regime", sort=False):
            if regime in ("none", "lesion-free strip") or rows[["clicks", "chosen"]].notna().any(axis=None):
                found = figures(rows)
                about: dict[str, Cell] = {"Method": name, "Regime": regime, "Images": len(rows)}
                yield about | {heading: float(found[figure]) for heading, figure in _OTHERS.items()}


def _text(column: str, cell: Cell) -> str:
    form = {"FPR": ".4f", "Clicks": ".1f"}.get(column, ".1f" if column in _EDGES else ".3f")
    form = f"+z{form}" if column.startswith("Change") else form
    if isinstance(cell, Estimate):
        return cell.text(form)
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:{form}}"
    return str(cell)


def _spread(column: str, cell: Cell) -> Iterator[tuple[str, Cell]]:
    if isinstance(cell, Estimate):
        for suffix, value in (("", cell.mean), (", low", cell.low), (", high", cell.high)):
            yield from _spread(column + suffix, value)
    elif isinstance(cell, float):
        yield column, "" if math.isnan(cell) else round(cell, 5)
    else:
        yield column, cell
