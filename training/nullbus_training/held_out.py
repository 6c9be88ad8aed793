"""The patients of a workspace that fine-tuning never learns from, in any round."""

import hashlib
import math
from collections.abc import Collection, Sequence

from nullbus_model.errors import WorkspaceError
from nullbus_model.workspace import Workspace
from nullbus_model.workspace.storage import locked, read_record, reading, write_record
from nullbus_model.workspace.workspace import HELD_OUT
from nullbus_training.sample import Sample

VERSION = 1
SHARE = 0.2


def hold_out(workspace: Workspace, samples: Sequence[Sample], *, eligible: Collection[str]) -> set[str]:
    """The held-out groups: those of earlier rounds, topped up to a fifth, with lesions and without.

    The workspace records cases and not patients, so the choice outlasts a change to who a scan's patient is.

    Args:
        eligible: The groups that the starting model has not seen. Only they are added, and at least a
            fifth of them are held out, since the others give no test.
    """
    path, cases = workspace.path / HELD_OUT, workspace.cases(replaced=True)
    with locked(workspace.path / ".lock"):
        record = read_record(path) or {"version": VERSION, "cases": []}
        with reading(path):
            if record["version"] > VERSION:
                raise WorkspaceError(f"{path} was written by a newer NullBUS. Upgrade napari-nullbus.")
            recorded = set(record["cases"])
        patients = {case.patient for case in cases if case.id in recorded}
        held = {sample.group for sample in samples if sample.group_key in patients}
        with_lesion = {sample.group for sample in samples if sample.lesion_count}
        for groups, rounded in (
            (with_lesion, math.ceil),
            ({s.group for s in samples} - with_lesion, math.floor),
        ):
            fresh = groups.intersection(eligible)
            lacking = max(rounded(round(SHARE * len(part), 6)) - len(held & part) for part in (groups, fresh))
            held.update(sorted(fresh - held, key=_lot)[: max(lacking, 0)])
        patients |= {sample.group_key for sample in samples if sample.group in held and sample.group_key}
        chosen = recorded | {case.id for case in cases if case.patient in patients}
        if chosen != recorded:
            write_record(path, record | {"cases": sorted(chosen)})
    return held


def _lot(group: str) -> bytes:
    return hashlib.sha256(group.encode()).digest()
