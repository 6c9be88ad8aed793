"""A workspace's masks as files that other tools read, named after their scans."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nullbus_model.errors import NullbusError, WorkspaceError
from nullbus_model.io.coco import CocoImage, write_coco
from nullbus_model.io.discovery import EXPORT_MARKER, split_suffix
from nullbus_model.io.frames import Frames
from nullbus_model.io.masks import write_mask
from nullbus_model.io.overlay import write_overlay
from nullbus_model.workspace.case import Case
from nullbus_model.workspace.derived import Derived
from nullbus_model.workspace.lesion_table import case_rows, write_lesion_table
from nullbus_model.workspace.names import fold, safe_name
from nullbus_model.workspace.progress import Progress, counted
from nullbus_model.workspace.review import Review
from nullbus_model.workspace.storage import Record, SaveError, writing
from nullbus_model.workspace.summary import LESION_TABLE, set_aside
from nullbus_model.workspace.workspace import Workspace

_WHOLE_SCAN = {
    "tiff": "_mask.tif",
    "nrrd": "_mask.seg.nrrd",
    "nifti": "_mask.nii.gz",
    "dicom-seg": "_mask.dcm",
}
_EACH_FRAME = {"png": "_mask.png", "overlay": "_overlay.png"}
FORMATS = (*_EACH_FRAME, *_WHOLE_SCAN, "coco")
COCO_FILE = "coco.json"


@dataclass(frozen=True)
class Exported:
    """How many scans were written, why others could not be, and what else the user should know."""

    count: int
    failures: tuple[str, ...]
    notices: tuple[str, ...]


def export_masks(
    workspace: Workspace,
    folder: str | os.PathLike[str],
    formats: Sequence[str] = ("png",),
    *,
    reader: str | None = None,
    reviewed_only: bool = False,
    progress: Progress | None = None,
) -> Exported:
    """Write each frame's mask (the reader's, else the proposal) and a lesions.csv that gives its state.

    Args:
        folder: A new or empty one.
        formats: Any of `FORMATS`.
        reader: Whose masks. It may be left out unless there are several readers.
        reviewed_only: Leave out every frame that the reader has not confirmed.
        progress: Called with (done, total) after each scan.
    """
    if unknown := set(formats) - set(FORMATS):
        raise WorkspaceError(f"{unknown.pop()!r} is not an export format. Use one of {', '.join(FORMATS)}.")
    workspace.check_reader(reader)
    if reader is None and (readers := workspace.readers()):
        if len(readers) > 1:
            raise WorkspaceError(f"{workspace.path} has masks by {', '.join(readers)}. Choose one reader.")
        reader = readers[0]
    with exporting_to(folder) as out:
        return _export(workspace, out, formats, reader, reviewed_only, progress)


def _export(
    workspace: Workspace,
    out: Path,
    formats: Sequence[str],
    reader: str | None,
    reviewed_only: bool,
    progress: Progress | None,
) -> Exported:
    with writing(out):
        (out / EXPORT_MARKER).touch()

    cases = workspace.cases()
    stems = portable_paths(cases, lambda case: (split_suffix(case.file)[0], ""))
    written: list[tuple[Case, list[int]]] = []
    empty: list[Case] = []
    failures = workspace.damaged()

    def rows() -> Iterator[Record]:
        for case in counted(cases, progress):
            try:
                review = workspace.review(case, reader)
                frames = [
                    frame
                    for frame in range(case.frame_count)
                    if review.mask_path(frame) and (review.state(frame).reviewed or not reviewed_only)
                ]
                if not frames:
                    empty.append(case)
                elif files := _write_case(workspace, review, frames, formats, out, stems[case.id], failures):
                    for row in case_rows(workspace, case, Derived(workspace, case), reader):
                        if row["frame"] in files:
                            yield row | {"mask": files[row["frame"]]}
                    written.append((case, frames))
            except SaveError:
                raise
            except NullbusError as error:
                failures.append(str(error))

    write_lesion_table(out / LESION_TABLE, rows())
    if "coco" in formats:
        with writing(out / COCO_FILE):
            write_coco(out / COCO_FILE, _coco_images(workspace, written, reader))

    notices = set_aside(workspace)
    if empty:
        notices.append(f"{len(empty)} of the scans have no {'reviewed ' * reviewed_only}mask to export.")
    if _WHOLE_SCAN.keys() & formats and any(len(frames) < case.frame_count for case, frames in written):
        notices.append(
            f"Some scans have frames with no {'reviewed ' * reviewed_only}mask. They are blank in "
            f"the files but are not negatives; {LESION_TABLE} lists the frames that count."
        )
    if written and {"dicom-seg", "overlay"} & set(formats):
        notices.append("DICOM SEG headers, and text burned into overlays, can identify patients.")
    return Exported(len(written), tuple(dict.fromkeys(failures)), tuple(notices))


@contextmanager
def exporting_to(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Make a folder to export to. One that is in use is refused, so that nothing is overwritten or mixed."""
    out = Path(folder).expanduser()
    with writing(out):
        if out.is_file() or (out.exists() and any(not each.name.startswith(".") for each in out.iterdir())):
            raise WorkspaceError(
                f"{out} is not empty, and an export overwrites nothing. Choose a new folder."
            )
        out.mkdir(parents=True, exist_ok=True)
    try:
        yield out
    except SaveError as error:
        cause = getattr(error.__cause__, "strerror", None) or str(error).rstrip(".")
        raise SaveError(
            f"The export to {out} is incomplete: {cause}. The workspace is intact. Delete that folder, make "
            "room on its disk or choose another, and export again."
        ) from error


def portable_paths(cases: Sequence[Case], name: Callable[[Case], tuple[str, str]]) -> dict[str, str]:
    """For each case's id, its (stem, suffix) as a relative path that is safe and unique on every disk."""
    safe = {}
    for case in cases:
        stem, suffix = name(case)
        safe[case.id] = "/".join(map(safe_name, stem.strip("/").split("/"))), suffix
    uses = Counter(fold(stem + suffix) for stem, suffix in safe.values())
    return {
        case_id: f"{stem}{suffix}" if uses[fold(stem + suffix)] == 1 else f"{stem}-{case_id[:8]}{suffix}"
        for case_id, (stem, suffix) in safe.items()
    }


def _write_case(
    workspace: Workspace,
    review: Review,
    frames: list[int],
    formats: Sequence[str],
    out: Path,
    stem: str,
    failures: list[str],
) -> dict[int, str]:
    """Write one scan in each format, and return each frame's file in the first that could be written."""
    case, included = review.case, set(frames)
    scan = cache(lambda: workspace.read_scan(case))

    def labels(frame: int) -> NDArray[np.int32]:
        return np.asarray(review.labels(frame) if frame in included else np.zeros(case.shape[1:], np.int32))

    def write(kind: str) -> dict[int, str]:
        if kind in _WHOLE_SCAN:
            names = dict.fromkeys(frames, stem + _WHOLE_SCAN[kind])
            path = out / names[frames[0]]
            automatic = not all(review.state(frame).reviewed for frame in frames)
            with writing(path):
                stack = Frames(path, case.frame_count, labels)
                write_mask(path, stack, None if kind == "tiff" else scan(), automatic=automatic)
        elif kind in _EACH_FRAME:
            numbered = case.frame_count > 1
            names = {frame: stem + f"_frame{frame:04}" * numbered + _EACH_FRAME[kind] for frame in frames}
            for frame, name in names.items():
                with writing(out / name):
                    if kind == "png":
                        write_mask(out / name, labels(frame))
                    else:
                        write_overlay(out / name, scan().frames[frame], labels(frame))
        else:
            names = dict.fromkeys(frames, COCO_FILE)
        return names

    files: dict[int, str] = {}
    for kind in formats:
        try:
            names = write(kind)
            files = files or names
        except SaveError:
            raise
        except NullbusError as error:
            failures.append(str(error))
    return files


def _coco_images(
    workspace: Workspace, written: Iterable[tuple[Case, list[int]]], reader: str | None
) -> Iterator[CocoImage]:
    for case, frames in written:
        review = workspace.review(case, reader)
        yield from (CocoImage(case.file, np.asarray(review.labels(frame)), frame) for frame in frames)
