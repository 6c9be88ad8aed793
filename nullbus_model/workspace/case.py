"""What a workspace knows of one scan, without opening it."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

from nullbus_model.errors import ScanError, WorkspaceError
from nullbus_model.scan import Region, check_spacing
from nullbus_model.workspace.storage import Record

Spacing = tuple[float, float]

CASE_ID = re.compile(r"[0-9a-f]{16}")
TYPED_SPACING_MM = (0.001, 2.0)


@dataclass(frozen=True, kw_only=True)
class Case:
    """One scan in a workspace.

    Attributes:
        id: The name of its folder under `cases/`. It never changes.
        file: The name to show, and the `file` of lesions.csv: its path under the folder that was added.
        source: The name of the source folder that holds it.
        path: Its path under that folder, with forward slashes.
        sha256: The hash of the file's content, by which it is known.
        picture_sha256: The hash of the middle of its picture, by which it is still known once it has been
            anonymised or saved again. It is taken when the case first gets a proposal or a reader's work.
        shape: (frames, H, W).
        kind: "still", "clip" or "volume".
        file_regions: The tissue panes that the file declares.
        file_spacing_mm: The (row, column) pixel size that the file declares.
        user_spacing_mm: The pixel size that a user gave, which wins over the file's.
        default_spacing_mm: One that was given for a whole batch, and counts only if there is no other.
        patient: A hash that the scans of one patient share.
        patient_from: What was hashed: "user", "folder", "header", or "content" if the patient is unknown.
        replaced: The file at its path now has other content, which is another case.
    """

    id: str
    file: str
    source: str
    path: str
    sha256: str
    size_bytes: int
    modified_ns: int
    shape: tuple[int, int, int]
    kind: str
    patient: str
    patient_from: str
    added: str
    file_regions: tuple[Region, ...] = ()
    file_spacing_mm: Spacing | None = None
    user_spacing_mm: Spacing | None = None
    default_spacing_mm: Spacing | None = None
    replaced: bool = False
    picture_sha256: str | None = None

    @property
    def frame_count(self) -> int:
        return self.shape[0]

    @property
    def spacing_mm(self) -> Spacing | None:
        """The (row, column) pixel size to measure with, where there is one for the whole scan."""
        return self.given_spacing_mm or self.file_spacing_mm

    @property
    def given_spacing_mm(self) -> Spacing | None:
        """The pixel size that takes the place of the file's, if one does."""
        is_calibrated = self.file_spacing_mm or any(region.spacing_mm for region in self.file_regions)
        return self.user_spacing_mm or (None if is_calibrated else self.default_spacing_mm)

    @property
    def regions(self) -> tuple[Region, ...]:
        """The declared panes, each with the pixel size to measure with."""
        return tuple(
            replace(region, spacing_mm=self.given_spacing_mm or region.spacing_mm)
            for region in self.file_regions
        )

    def check_frame(self, frame: int) -> None:
        """Raise `WorkspaceError` unless the scan has this frame."""
        if frame not in range(self.frame_count):
            raise WorkspaceError(f"{self.file} has no frame {frame}. Give 0 to {self.frame_count - 1}.")

    def to_record(self) -> Record:
        return asdict(self)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        known = {name: record[name] for name in cls.__dataclass_fields__ if name in record}
        frames, height, width = (int(size) for size in record["shape"])
        if not CASE_ID.fullmatch(record["id"]) or not record["file"].strip("/"):
            raise ValueError("its id or file name is not valid")
        if {"", ".."} & set(record["path"].split("/")):
            raise ValueError("its path leaves the source folder")
        tidy = {
            "shape": (frames, height, width),
            "file_spacing_mm": as_spacing(record["file_spacing_mm"]),
            "user_spacing_mm": as_spacing(record["user_spacing_mm"]),
            "default_spacing_mm": as_spacing(record.get("default_spacing_mm")),
            "file_regions": tuple(
                Region(tuple(region["box"]), as_spacing(region["spacing_mm"]))
                for region in record["file_regions"]
            ),
        }
        return cls(**{**known, **tidy})


def as_spacing(size_mm: float | Spacing | None) -> Spacing | None:
    """A pixel size as (row, column), from that or from one number for square pixels."""
    return None if size_mm is None else check_spacing(size_mm)


def typed_spacing(size_mm: float | Sequence[float]) -> Spacing:
    """A pixel size that a person typed. One that no scan has is in another unit, or is pixels per mm."""
    spacing, (least, most) = check_spacing(size_mm), TYPED_SPACING_MM
    if odd := [size for size in spacing if not least <= size <= most]:
        raise ScanError(
            f"No ultrasound scan has pixels of {odd[0]:g} mm. Give the size of one pixel in millimetres, "
            f"from {least:g} to {most:g}: 78 micrometres is 0.078."
        )
    return spacing
