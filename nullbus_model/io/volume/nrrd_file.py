"""NRRD."""

import gzip
import io
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray

from nullbus_model.io.volume.voxels import (
    DeflatedBytes,
    ReadBytes,
    Role,
    Voxels,
    affine_of,
    detached,
    geometry_from,
    plain_bytes,
)
from nullbus_model.scan import Geometry

_UNITS_MM = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "micron": 0.001, "microns": 0.001}
_SIGNS_TO_LPS = {
    "right-anterior-superior": (-1, -1, 1),
    "ras": (-1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
    "las": (1, -1, 1),
}


def read(path: Path) -> Voxels:
    with path.open("rb") as file:
        header = nrrd.read_header(file)
        end = file.tell()
    name = header.get("data file", header.get("datafile"))
    data_file = detached(path, name) if name else None
    roles = _roles(header)
    in_space = [axis for axis, role in enumerate(roles) if role == "space"]
    units = header.get("space units") or [header["units"][a] for a in in_space if "units" in header] or [""]
    return Voxels(
        path=path,
        axes=tuple(zip(header["sizes"].tolist(), roles, strict=True)),
        dtype=_dtype(header),
        read_bytes=_bytes(path, header, data_file or path, 0 if data_file else end),
        data_file=data_file,
        geometry=_geometry(header, in_space),
        unit_mm=_UNITS_MM.get(units[0].strip('"').lower()),
        is_mask=any(key.startswith(("Segmentation_", "Segment0_")) for key in header),
        fields=header,
    )


def write(
    path: Path,
    frames: Iterable[NDArray[Any]],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    geometry: Geometry,
    fields: Mapping[str, str],
) -> None:
    """Stream frames into a file of (frames, H, W) or (frames, H, W, 3). pynrrd needs them all at once."""
    affine = affine_of(geometry)
    steps = " ".join(map(nrrd.format_vector, affine[:3, :3].T))
    has_colour = len(shape) == 4
    lines = [
        "NRRD0004",
        f"type: { {'float32': 'float', 'float64': 'double'}.get(dtype.name, dtype.name) }",
        f"dimension: {len(shape)}",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, shape[::-1]))}",
        f"space directions: {'none ' * has_colour}{steps}",
        f"kinds: {'RGB-color ' * has_colour}domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {nrrd.format_vector(affine[:3, 3])}",
        *(f"{key}:={value}" for key, value in fields.items()),
    ]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "", ""]).encode("ascii"))
        with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
            for frame in frames:
                packed.write(frame.astype(dtype.newbyteorder("<"), copy=False).tobytes())


def _dtype(header: Mapping[str, Any]) -> np.dtype[Any]:
    """NRRD has some forty names for its types. pynrrd tells which is meant by reading one voxel of it."""
    one = {"dimension": 1, "sizes": np.ones(1, int), "encoding": "raw"}
    stated = {key: header[key] for key in ("type", "endian") if key in header}
    voxel: NDArray[Any] = nrrd.read_data({"endian": "little", **stated, **one}, io.BytesIO(bytes(8)))
    return voxel.dtype


def _roles(header: Mapping[str, Any]) -> list[Role]:
    """Slicer uses the kind "list" for the moments of a sequence, and for the layers of a segmentation."""
    has_layers = any(key.startswith("Segment0_") for key in header)
    roles: list[Role] = []
    for axis in range(header["dimension"]):
        kind = (header["kinds"][axis] if "kinds" in header else "none").lower()
        if kind == "time" or (kind == "list" and not has_layers):
            roles.append("time")
        elif kind in ("domain", "space"):
            roles.append("space")
        elif kind in ("none", "???"):
            steps = header.get("space directions")
            is_placed = steps is None or (steps[axis] is not None and np.isfinite(steps[axis]).all())
            roles.append("space" if is_placed else "channel" if header["sizes"][axis] <= 4 else "time")
        else:
            roles.append("channel")
    return roles


def _geometry(header: Mapping[str, Any], in_space: list[int]) -> Geometry:
    if "space directions" in header:
        steps = np.array([header["space directions"][axis] for axis in in_space[:3]], float)
    else:
        steps = np.diag(
            np.nan_to_num(header.get("spacings", np.ones(header["dimension"]))[in_space[:3]], nan=1)
        )
    signs = np.array(_SIGNS_TO_LPS.get(header.get("space", "").lower(), (1, 1, 1)))
    origin = np.asarray(header.get("space origin", np.zeros(3)))[:3]
    return geometry_from(steps[:, :3] * signs[: steps.shape[1]], origin * signs[: len(origin)])


def _bytes(path: Path, header: Mapping[str, Any], source: Path, offset: int) -> ReadBytes:
    if not any(header.get(key) for key in ("line skip", "lineskip", "byte skip", "byteskip")):
        if header["encoding"] == "raw":
            return plain_bytes(source, offset)
        if header["encoding"] in ("gzip", "gz"):
            return DeflatedBytes(source, offset)

    @cache
    def whole() -> bytes:  # text and bzip2 cannot be entered in the middle
        return bytes(nrrd.read(str(path), index_order="C")[0].tobytes())

    return lambda start, length: whole()[start : start + length]
