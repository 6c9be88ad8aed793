"""The per-image table of scores: writing it, reading it, and its means."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from nullbus_model.errors import TableError
from nullbus_model.io.table import read_table, write_table
from nullbus_training.regimes import Row
from nullbus_training.sample import DataError

BAD_DICE = 0.7
_TEXTS = ("image", "dataset", "label", "group", "regime")
_NUMBERS = (
    *(
        "fold",
        "calipers",
        "has_lesion",
        "has_mask",
        "dice",
        "iou",
        "fpr",
        "fnr",
        "class_mean_dice",
        "hd95_px",
    ),
    *("diameter_error_px", "confidence", "presence", "clicks", "obeyed", "chosen", "lesion_share"),
)


def as_table(rows: Iterable[Row]) -> pd.DataFrame:
    """Every column is there. A score that does not apply to a row is NaN."""
    return pd.DataFrame(list(rows), columns=[*_TEXTS, *_NUMBERS]).astype(dict.fromkeys(_NUMBERS, float))


def collect(
    scored: Iterable[list[Row]],
    folds: Mapping[str, int],
    *,
    progress: Callable[[int], object] = lambda _: None,
) -> pd.DataFrame:
    """One table of each image's rows, with its fold. `progress` is told how many images are done."""
    table = []
    for done, rows in enumerate(scored, start=1):
        table += [row | {"fold": folds.get(row["image"])} for row in rows]
        progress(done)
    return as_table(table)


def check_may_write(path: Path) -> None:
    """Refuse a bad name before the scoring, which is long. Only an earlier table of scores is replaced."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise DataError(f"{path} is no name for a table of scores. Give a file that ends in .csv.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size:
        try:
            read_table(path, required=_TEXTS)
        except TableError:
            raise DataError(
                f"{path} is there already, and is not a table of scores. Give another name."
            ) from None


def write_scores(path: Path, table: pd.DataFrame) -> None:
    """Numbers are written as numbers, to five places, and a score that does not apply as an empty cell."""

    def cell(value: object) -> object:
        if not isinstance(value, float):
            return value
        return None if math.isnan(value) else int(value) if value.is_integer() else round(value, 5)

    rows = ({name: cell(value) for name, value in row.items()} for row in table.to_dict("records"))
    write_table(path, list(table.columns), rows)


def read_scores(path: Path) -> pd.DataFrame:
    rows = read_table(path, required=[*_TEXTS, "dice"], optional=_NUMBERS).rows
    # Straight from the cells, since the regime "none" is no absent value.
    table = as_table(
        {n: row.cells.get(n) for n in _TEXTS} | {n: row.number(n) for n in _NUMBERS} for row in rows
    )
    if table.empty or table.duplicated(["image", "regime"]).any():
        raise DataError(
            f"{path} must have one row for each image and regime. Give a table from evaluate or cv."
        )
    return table


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Each regime's figures for all images, for each set, and for its images with and without calipers."""
    return pd.DataFrame(
        {"regime": regime, "dataset": name, "images": len(part), **figures(part)}
        for regime, rows in table.groupby("regime", sort=False)
        for name, part in parts(rows)
    )


def figures(rows: pd.DataFrame) -> dict[str, float]:
    """The means of one regime's rows. `auroc` is how well low confidence picks out a Dice under 0.7."""
    rows = rows.reindex(columns=_NUMBERS)
    ranked = rows.dropna(subset=["dice", "confidence"])
    is_bad = ranked.dice < BAD_DICE
    return {
        **{
            name: rows[name].mean()
            for name in ("dice", "iou", "class_mean_dice", "clicks", "obeyed", "chosen")
        },
        "lesions_given_none": 1 - rows.has_mask[rows.has_lesion == 1].mean(),
        "normals_given_a_mask": rows.has_mask[rows.has_lesion == 0].mean(),
        "auroc": roc_auc_score(is_bad, -ranked.confidence) if is_bad.nunique() == 2 else math.nan,
    }


def headline(table: pd.DataFrame, *, whose: str | None = None) -> dict[str, float]:
    """The figures that a checkpoint's card carries, named for the people who will read them.

    Args:
        whose: What was scored, if it is not that checkpoint.
    """
    count = f"Held-out images of {whose}" if whose else "Held-out images"
    scores: dict[str, float] = {} if table.empty else {count: table.image.nunique()}
    for regime, rows in table.groupby("regime", sort=False):
        found = figures(rows)
        if regime == "none":
            scores["Dice, no prompt"] = found["dice"]
            if rows.dataset.nunique() > 1:
                scores |= {
                    f"Dice, no prompt, {name}": part.dice.mean() for name, part in rows.groupby("dataset")
                }
            scores["Share of lesions given no mask"] = found["lesions_given_none"]
            scores["Share of normals given a mask"] = found["normals_given_a_mask"]
        elif regime in ("box", "1 click", "3 clicks", "5 clicks"):
            scores[f"Dice, {regime}"] = found["dice"]
    return {name: round(float(value), 3) for name, value in scores.items() if not math.isnan(value)}


def parts(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Calipers are told apart within a set only: across sets, that would compare the sets."""
    if rows.dataset.nunique() > 1:
        yield "all", rows
    for dataset, part in rows.groupby("dataset"):
        yield dataset, part
        if part.calipers.nunique() == 2:
            yield f"{dataset}, calipers", part[part.calipers == 1]
            yield f"{dataset}, clean", part[part.calipers == 0]
