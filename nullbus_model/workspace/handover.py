"""A copy of a workspace with its scans inside it, to give to a colleague."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from nullbus_model.errors import NullbusError, WorkspaceError
from nullbus_model.io.atomic import atomic_path
from nullbus_model.io.discovery import WORKSPACE_MARKER, split_suffix
from nullbus_model.workspace.case import Case
from nullbus_model.workspace.export import Exported, exporting_to, portable_paths
from nullbus_model.workspace.masks import IMPORTED, MODEL, RECORD, MaskFolder, masks_named
from nullbus_model.workspace.names import reader_key
from nullbus_model.workspace.progress import Progress, counted
from nullbus_model.workspace.sources import data_files
from nullbus_model.workspace.storage import SaveError, read_record, write_record, writing
from nullbus_model.workspace.summary import write_summary
from nullbus_model.workspace.workspace import HELD_OUT, Workspace

SCANS = "scans"
PRIVACY_WARNING = "Scans are not anonymised: their names, headers and burned-in text can identify patients."


def export_workspace(
    workspace: Workspace,
    folder: str | os.PathLike[str],
    *,
    reader: str | None = None,
    progress: Progress | None = None,
) -> Exported:
    """Copy a workspace and its scans to a new folder, which then opens anywhere with no relinking.

    The scans are copied as they are, headers and burned-in text included.

    Args:
        reader: Take only this reader's work; by default, everyone's.
        progress: Called with (done, total) after each scan.
    """
    workspace.check_reader(reader)
    with exporting_to(folder) as out:
        return _export(workspace, out, reader, progress)


def _export(workspace: Workspace, out: Path, reader: str | None, progress: Progress | None) -> Exported:
    cases, failures = workspace.cases(replaced=True), workspace.damaged()
    current = [case for case in cases if not case.replaced]
    paths = portable_paths(current, lambda case: split_suffix(case.file))
    copied = 0
    for case in counted(cases, progress):
        try:
            _copy_records(workspace, case, out, paths.get(case.id, f"{case.id}.replaced"), reader)
            if not case.replaced:
                scan, target = workspace.scan_path(case), out / SCANS / paths[case.id]
                _copy_scan(scan, target)
                copied += 1
        except SaveError:
            raise
        except NullbusError as error:
            failures.append(str(error))

    if (workspace.path / HELD_OUT).is_file():
        _copy(workspace.path / HELD_OUT, out / HELD_OUT)
    # Written last, so that a copy that was cut short is never taken for a whole one.
    settings = read_record(workspace.path / WORKSPACE_MARKER) or {}
    write_record(
        out / WORKSPACE_MARKER, settings | {"sources": {"": [{"relative": SCANS, "absolute": None}]}}
    )
    failures += write_summary(Workspace.open(out))
    return Exported(copied, tuple(failures), (PRIVACY_WARNING,))


def _copy_records(workspace: Workspace, case: Case, out: Path, path: str, reader: str | None) -> None:
    source, target = workspace.case_folder(case), out / "cases" / case.id
    write_record(target / "case.json", case.to_record() | {"source": "", "path": path})
    owners = [MODEL, IMPORTED, reader_key(reader)] if reader else [each.name for each in source.iterdir()]
    for owner in owners:
        if (source / owner / RECORD).is_file():
            try:
                _copy_masks(MaskFolder(source / owner), target / owner)
            except WorkspaceError:  # A save elsewhere may have swept a mask away since its record was read.
                _copy_masks(MaskFolder(source / owner), target / owner)
    with suppress(OSError):
        (out / "derived").mkdir(exist_ok=True)
        if reader is None:
            shutil.copyfile(
                workspace.path / "derived" / f"{case.id}.json", out / "derived" / f"{case.id}.json"
            )


def _copy_scan(scan: Path, target: Path) -> None:
    _copy(scan, target)
    for data in data_files(scan):
        if data.parent.resolve() != scan.parent.resolve():
            raise WorkspaceError(
                f"{scan} keeps its pixels in another folder. Save it as one file, such as .nrrd."
            )
        _copy(data, target.with_name(data.name))


def _copy_masks(source: MaskFolder, target: Path) -> None:
    record = source.read()
    for name in masks_named(record):
        _copy(source.path / name, target / name)
    write_record(target / RECORD, record)


def _copy(source: Path, target: Path) -> None:
    if not os.access(source, os.R_OK):
        raise WorkspaceError(f"{source} is missing or may not be read, so it was not copied. Restore it.")
    with writing(target), atomic_path(target) as partial:
        shutil.copyfile(source, partial)
        times = source.stat()
        os.utime(partial, ns=(times.st_atime_ns, times.st_mtime_ns))
