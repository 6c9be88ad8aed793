"""An old model against a fine-tuned one, on the same held-out frames."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from nullbus_training.intervals import Estimate, difference

# How far three-click Dice, and the share of normal frames left clear, may fall in a better model.
_CLICKS_MAY_FALL, _NORMALS_MAY_FALL = 0.01, 0.1
_LEAST_GAIN = 0.005
_DOUBT = ", though on so few patients that may be chance"


@dataclass(frozen=True)
class Comparison:
    lines: list[str]
    improved: bool


def compare(old: pd.DataFrame, new: pd.DataFrame, *, unchanged: Collection[str]) -> Comparison:
    """Compare two tables of scores.

    Args:
        unchanged: The images whose masks are proposals that were accepted as they were. The model that
            proposed them scores 1 on them, so they are shown apart and have no say in the verdict.
    """
    patients, frames = new.group.nunique(), new.image.nunique()
    tested = f"{_count(frames, 'frame')} of {_count(patients, 'held-out patient')}"
    lines = [f"Old against new on {tested}, with 95% intervals:"]
    drawn, accepted = new[~new.image.isin(unchanged)], new[new.image.isin(unchanged)]

    def line(name: str, rows: pd.DataFrame, regime: str) -> Estimate | None:
        rows, before = rows[rows.regime == regime].dropna(subset=["dice"]), old[old.regime == regime]
        if rows.empty:
            return None
        change, after = difference(rows, before, "dice"), rows.dice.mean()
        lines.append(
            f"{name} ({_count(len(rows), 'frame')}): {after - change.mean:.3f} to {after:.3f}, "
            f"a change of {change.text('+z.3f')}."
        )
        return change

    gain = line("Dice with no prompt, on masks that a reader drew or corrected", drawn, "none")
    line("Dice on masks accepted unchanged, which flatter the old model", accepted, "none")
    clicks = line("Dice after three clicks", drawn, "3 clicks")
    before, after = (
        table.has_mask[(table.regime == "none") & (table.has_lesion == 0)] for table in (old, new)
    )
    if len(after):
        lines.append(f"Normal frames given a mask, of {len(after)}: {before.sum():.0f} to {after.sum():.0f}.")

    if gain is None:
        verdict = "No held-out mask was corrected by a reader, so there is no fair test. Review more scans."
    elif gain.mean < _LEAST_GAIN:
        doubt = "" if gain.high < _LEAST_GAIN else _DOUBT
        verdict = f"The new model shows no real gain{doubt}. Keep the old one, and review more scans."
    elif clicks is not None and clicks.mean < -_CLICKS_MAY_FALL:
        verdict = "The new model outlines better unprompted, but follows clicks less well."
    elif len(after) and after.mean() - before.mean() > _NORMALS_MAY_FALL:
        verdict = "The new model outlines lesions better, but gives more false alarms."
    else:
        doubt = "" if gain.low > 0 else _DOUBT
        return Comparison([*lines, f"The new model scores higher{doubt}."], improved=True)
    return Comparison([*lines, verdict], improved=False)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
