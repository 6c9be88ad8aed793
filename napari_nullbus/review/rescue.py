"""A spare copy, in the user's own folder, of edits that the workspace refused.

It is a .npz of plain arrays: `frame_N` for each unsaved frame, and `about`, a JSON text with `version`,
`remarks`, `descriptors` and `spacing_mm`. It is put back when the case is next opened, and deleted once that
is saved.
"""

import json
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from napari_nullbus.review.home import Home
from napari_nullbus.review.sheet import Sheet
from nullbus_model.errors import WorkspaceError
from nullbus_model.io.atomic import atomic_path
from nullbus_model.workspace.case import as_spacing
from nullbus_model.workspace.names import reader_key
from nullbus_model.workspace.storage import reading


class Rescue:
    def __init__(self, home: Home, sheet: Sheet) -> None:
        self._sheet = sheet
        # Salted by the workspace: its own, wherever it is mounted next time.
        name = sheet.workspace.patient_key(f"{sheet.case.id} {reader_key(sheet.reader)}")
        self.path: Path = home.unsaved / f"{name}.npz"
        self._ours = False

    def keep(self) -> bool:
        """Write the copy, and say whether that worked."""
        sheet = self._sheet
        frames = [frame for frame in sheet.frames if sheet.is_unsaved(frame)]
        about = {
            "version": 1,
            "remarks": {frame: sheet.remark(frame) for frame in frames},
            "descriptors": sheet.notes.descriptors,
            "spacing_mm": sheet.notes.spacing_mm,
        }
        masks = {f"frame_{frame}": sheet.pixels[frame] for frame in frames}
        try:
            with atomic_path(self.path) as partial:
                np.savez_compressed(partial, about=json.dumps(about), **masks)
        except OSError:
            return False
        self._ours = True
        return True

    def restore(self) -> bool:
        """Put a copy's edits into the sheet, unsaved, and say whether there was one."""
        if not self.path.is_file():
            return False
        sheet = self._sheet
        try:
            with reading(self.path), self.path.open("rb") as file, np.load(file) as copy:
                about = json.loads(str(copy["about"]))
                masks = {int(frame): copy[f"frame_{frame}"] for frame in about["remarks"]}
        except (BadZipFile, EOFError) as error:
            raise WorkspaceError(f"{self.path}, a copy of unsaved edits, is damaged. Delete it.") from error
        sheet.notes.descriptors = {int(number): text for number, text in about["descriptors"].items()}
        sheet.notes.spacing_mm = as_spacing(about["spacing_mm"])
        for frame, labels in masks.items():
            sheet.pixels[frame] = labels
            sheet.set_remark(frame, about["remarks"][str(frame)])
        sheet.note_descriptors(None)
        self._ours = True
        return True

    def discard(self) -> None:
        """The edits are in the workspace now. A copy that another window wrote is left alone."""
        if self._ours:
            with suppress(OSError):
                self.path.unlink(missing_ok=True)
                self._ours = False
