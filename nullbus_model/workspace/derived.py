"""Measurements and thumbnails, kept under `derived/` so that the table and the page are quick to make again.

They are filed under the hash of their mask, so none is ever stale, and the folder may be deleted at any time.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nullbus_model import calipers, measurement, tissue
from nullbus_model.errors import NullbusError, WorkspaceError
from nullbus_model.grey import to_grey
from nullbus_model.io.atomic import atomic_path
from nullbus_model.io.overlay import draw_overlay
from nullbus_model.measurement import Lesion, measure
from nullbus_model.scan import Region, Scan
from nullbus_model.workspace.case import Case
from nullbus_model.workspace.names import short_hash
from nullbus_model.workspace.storage import Record, read_record, write_record
from nullbus_model.workspace.workspace import Workspace

THUMBNAIL_PX = 320

_SIZES = ("longest", "perpendicular", "perimeter", "height", "width", "depth")
_PLAIN = (
    *(f"{size}_mm" for size in _SIZES),
    "area_mm2",
    *(f"{size}_px" for size in _SIZES),
    *("area_px", "height_over_width", "orientation", "parts"),
)
_PLACES = ("centre", "longest_start", "longest_end", "perpendicular_start", "perpendicular_end")
FIGURES = (
    "unit",
    *_PLAIN,
    *("pixel_height_mm", "pixel_width_mm"),
    *(f"{place}_{axis}" for place in _PLACES for axis in ("row", "column")),
)


def figures(lesion: Lesion) -> Record:
    """A lesion's number, and its measurements under the names in `FIGURES`."""
    points = (lesion.centre, *lesion.longest_ends, *lesion.perpendicular_ends)
    values = (
        lesion.unit,
        *(_rounded(getattr(lesion, name), 3) for name in _PLAIN),
        *(_rounded(size, 8) for size in lesion.spacing_mm or (None, None)),
        *(_rounded(coordinate, 2) for point in points for coordinate in point),
    )
    return {"lesion": lesion.label, **dict(zip(FIGURES, values, strict=True))}


class Derived:
    """What has been worked out for one case. Call `save` to keep it."""

    def __init__(self, workspace: Workspace, case: Case) -> None:
        self._workspace, self._case = workspace, case
        self._path = workspace.path / "derived" / f"{case.id}.json"
        self._known: Record = {}
        with suppress(WorkspaceError):
            self._known = read_record(self._path) or {}
        made_by = short_hash(_code_hash(), case.sha256)
        if self._known.get("made_by") != made_by:
            thumbnail = self._known.get("thumbnail")
            self._known = {"made_by": made_by, "tissue": {}, "lesions": {}, "thumbnail": thumbnail}
        self._used: set[str] = set()
        self._changed = False

    def lesions(
        self,
        frame: int,
        mask: str,
        labels: Callable[[], NDArray[Any] | None],
        pixels: NDArray[Any] | None = None,
    ) -> list[Record]:
        """The `figures` of each lesion in a mask. Depth is blank if it needs a scan that is out of reach."""
        key = f"{frame} {mask} {self._case.given_spacing_mm}"
        self._used.add(key)
        if key not in self._known["lesions"]:
            numbers, found = np.asarray(labels()), []
            if numbers.any():
                panes = self._panes(frame, pixels)
                found = [figures(each) for each in measure(numbers, self._case.spacing_mm, regions=panes)]
                if not panes:
                    return [each | {"depth_mm": None, "depth_px": None} for each in found]
            self._known["lesions"][key] = found
            self._changed = True
        return list(self._known["lesions"][key])

    def thumbnail(
        self,
        frame: int,
        mask: str,
        labels: Callable[[], NDArray[Any] | None],
        pixels: NDArray[Any] | None = None,
    ) -> Path | None:
        """The case's one small overlay, drawn again if its mask or scan changes; None if it cannot be."""
        path = self._path.with_name(f"{self._case.id}-{frame}-{short_hash(mask, self._case.sha256)}.jpg")
        if path.exists():
            return path
        if (pixels := self._pixels(frame) if pixels is None else pixels) is None:
            return None
        # Taking every few pixels costs a fifth of filtering them, and the browser smooths the rest.
        every = slice(None, None, max(1, round(max(pixels.shape[:2]) / THUMBNAIL_PX)))
        picture = draw_overlay(pixels[every, every], np.asarray(labels())[every, every])
        try:
            with atomic_path(path, sync=False) as partial:
                Image.fromarray(picture).save(partial, quality=85, subsampling=0)
        except OSError:
            return None
        earlier = Path(self._known["thumbnail"] or path.name).name
        if earlier != path.name and earlier.startswith(self._case.id):
            with suppress(OSError):
                path.with_name(earlier).unlink()
        self._known["thumbnail"], self._changed = path.name, True
        return path

    def note_tissue(self, frame: int, panes: Sequence[Region]) -> None:
        """Keep the panes that were found in a frame, so that they need not be found again."""
        if panes and not self._case.regions:
            self._known["tissue"][str(frame)] = [list(map(int, pane.box)) for pane in panes]

    def save(self, *, drop_unused: bool = False) -> None:
        if not self._changed:
            return
        if drop_unused:
            self._known["lesions"] = {k: v for k, v in self._known["lesions"].items() if k in self._used}
        with suppress(WorkspaceError):  # A read-only workspace is measured afresh each time.
            write_record(self._path, self._known, sync=False)
        self._changed = False

    def _panes(self, frame: int, pixels: NDArray[Any] | None) -> tuple[Region, ...]:
        if self._case.regions:
            return self._case.regions
        boxes = self._known["tissue"]
        if str(frame) not in boxes:
            if (pixels := self._pixels(frame) if pixels is None else pixels) is None:
                return ()
            self.note_tissue(frame, tissue.find_tissue(to_grey(pixels)))
        return tuple(Region(tuple(box)) for box in boxes[str(frame)])

    def _pixels(self, frame: int) -> NDArray[Any] | None:
        with suppress(NullbusError):
            return None if self._scan is None else self._scan.frames[frame]
        return None

    @cached_property
    def _scan(self) -> Scan | None:
        with suppress(NullbusError):
            return self._workspace.read_scan(self._case)
        return None


def _rounded(value: object, digits: int) -> object:
    return round(float(value), digits) if isinstance(value, float) else value


@cache
def _code_hash() -> str:
    """Figures from another version of the measuring code are not reused."""
    files = (*map(inspect.getfile, (calipers, measurement, tissue)), __file__)
    return short_hash(*(Path(file).read_bytes().hex() for file in files))
