"""Spare copies of the Segment panel's unsaved masks, in case napari is killed.

Each is an ordinary mask file, so it opens on its scan like any other.
"""

import secrets
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from napari.layers import Layer
from numpy.typing import NDArray

from napari_nullbus.layers import image_of
from napari_nullbus.unsaved import fingerprint, unsaved_masks
from nullbus_model.errors import NullbusError
from nullbus_model.io.masks import write_mask
from nullbus_model.workspace.names import safe_name


@dataclass
class _Copy:
    path: Path
    fingerprint: str = ""


@dataclass
class Spares:
    """One window's copies. They are compared and written on a thread, since a clip's mask is large."""

    folder: Path
    _copies: dict[Any, _Copy] = field(default_factory=dict)
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "nullbus-spares"))

    def update(self, layers: Iterable[Layer]) -> Future[str]:
        """Have a copy of each unsaved mask among these layers, and of no other. Gives why not, or ""."""
        return self._thread.submit(self._update, list(layers))

    def of_others(self) -> list[Path]:
        """Those of a window that was killed, or that is still open. Only the user deletes them."""
        ours = [copy.path for copy in list(self._copies.values())]
        with suppress(OSError):
            return [path for path in self.folder.glob("[!.]*.tif") if path not in ours]
        return []

    def _update(self, layers: list[Layer]) -> str:
        unsaved = {mask.unique_id: mask for mask in unsaved_masks(layers)}
        for key in self._copies.keys() - unsaved.keys():
            with suppress(OSError):
                self._copies.pop(key).path.unlink()
        cause = ""
        for key, mask in unsaved.items():
            if key not in self._copies:
                name = safe_name((image_of(mask) or mask).name).lstrip(".")
                when = f"{datetime.now():%Y-%m-%d %H.%M}-{secrets.token_hex(2)}"
                self._copies[key] = _Copy(self.folder / f"{name} {when}_mask.tif")
            try:
                self._write(self._copies[key], mask.data)
            except (OSError, NullbusError) as error:
                cause = getattr(error, "strerror", None) or str(error)
        return cause

    def _write(self, copy: _Copy, labels: NDArray[Any]) -> None:
        if (now := fingerprint(labels)) != copy.fingerprint:
            write_mask(copy.path, labels.reshape(-1, *labels.shape[-2:]))
            copy.fingerprint = now
