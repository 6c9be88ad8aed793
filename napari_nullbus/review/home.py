"""The user's own NullBUS folder: workspaces for folders of scans, and how each was last opened."""

import getpass
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import get_args

from nullbus_model.errors import WorkspaceError
from nullbus_model.io import looks_like_scan
from nullbus_model.workspace import Workspace, is_workspace
from nullbus_model.workspace.names import reader_key, safe_name, short_hash
from nullbus_model.workspace.review import Start
from nullbus_model.workspace.sources import holds
from nullbus_model.workspace.storage import Record, read_record, reading, write_record


@dataclass(frozen=True, kw_only=True)
class Choices:
    """How a workspace is being reviewed.

    Attributes:
        start: What a frame shows until the reader has a mask of their own.
        model: The checkpoint that was chosen for it, if it is not the bundled one.
    """

    reader: str
    start: Start = "imported"
    least_confident_first: bool = False
    model: str | None = None


class Home:
    """By default `NullBUS` in the home folder. Losing its preferences loses no work."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path.home() / "NullBUS"
        self.unsaved = self.path / "unsaved"
        self._preferences = self.path / "preferences.json"

    def recent(self) -> list[Path]:
        """The workspaces that were opened here and still exist, the latest first."""
        return [Path(path) for path in self._remembered() if is_workspace(path)]

    def choices(self, workspace: Path) -> Choices:
        """Those of last time. A workspace that is new here takes the latest reader, or the login name."""
        remembered = self._remembered()
        if (own := remembered.get(str(workspace))) is not None:
            return own
        return Choices(reader=next((each.reader for each in remembered.values()), None) or getpass.getuser())

    def remember(self, workspace: Path, choices: Choices) -> None:
        others = {path: each for path, each in self._remembered().items() if path != str(workspace)}
        entries = {path: asdict(each) for path, each in {str(workspace): choices, **others}.items()}
        with suppress(WorkspaceError):
            write_record(self._preferences, {"version": 1, "workspaces": entries}, sync=False)

    def workspace_for(self, scans: Path, chosen: Path | None = None) -> Workspace:
        """The workspace of a folder of scans: the `chosen` one, else the one that it had, else a new one."""
        if not scans.is_dir():
            raise WorkspaceError(f"{scans} is not a folder. Choose a folder of scans, or a workspace.")
        if chosen is None and (known := next(self._holding(scans), None)):
            return known
        folder = (chosen or self.path / f"{safe_name(scans.name)}-{short_hash(str(scans))[:6]}").resolve()
        if folder.is_relative_to(scans):
            raise WorkspaceError(
                f"The workspace {folder} would lie among the scans. Use Open > Scans, with a workspace "
                "of your choice, and choose a folder elsewhere."
            )
        with reading(scans):
            if not any(path.is_file() and looks_like_scan(path) for path in scans.rglob("*")):
                raise WorkspaceError(f"{scans} holds no scans and is not a workspace. Choose another folder.")
        return Workspace.create(folder)

    def _holding(self, scans: Path) -> Iterator[Workspace]:
        """The known workspaces that have this folder as a source, or had it before it was moved."""
        for path in dict.fromkeys([*self.recent(), *sorted(filter(is_workspace, self.path.glob("*")))]):
            with suppress(WorkspaceError):
                workspace = Workspace.open(path)
                places = [place for seen in workspace.sources().values() for place in seen]
                lost = [] if any(place.is_dir() for place in places) else workspace.cases()[:5]
                if scans in places or (lost and all(holds(scans / case.path, case) for case in lost)):
                    yield workspace

    def _remembered(self) -> dict[str, Choices]:
        with suppress(WorkspaceError), reading(self._preferences):
            entries = (read_record(self._preferences) or {}).get("workspaces", {})
            return {path: _as_choices(entry) for path, entry in entries.items()}
        return {}


def _as_choices(entry: Record) -> Choices:
    choices = Choices(**{name: entry[name] for name in Choices.__dataclass_fields__ if name in entry})
    reader_key(choices.reader)
    if choices.start not in get_args(Start):
        raise ValueError(f"{choices.start!r} is nothing to start from")
    return choices
