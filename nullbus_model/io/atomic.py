"""Writing a file so that it is either whole or untouched, whenever the process or the disk gives out."""

import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

PARTIAL_PREFIX = ".partial-"

T = TypeVar("T")


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block ends without an error.

    The temporary file is hidden, lies in the same folder (made if need be) and has the same last two
    suffixes, so a library that picks its format from the name, `.nii.gz` included, picks the right one.
    `sync=False` does not wait for the disk, which suits a file that can be made again after a power cut.

    Example:
        >>> with atomic_path("masks/a.png") as partial:  # doctest: +SKIP
        ...     image.save(partial)
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    suffixes = "".join(target.suffixes[-2:])[-32:]
    partial = target.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(6)}{suffixes}")
    try:
        yield partial
        if sync:
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
        when_free(lambda: partial.replace(target))
    except BaseException as error:
        if isinstance(error, OSError) and error.errno and error.filename is None:
            error.filename = os.fspath(target)  # A full disk names no file.
        with suppress(OSError):
            partial.unlink()
        raise
    if sync:
        _sync_folder(target.parent)


def remove_partials(folder: Path, pattern: str = "*") -> None:
    """Delete what killed writers left in a folder. Call it only while no such file is being written there."""
    with suppress(OSError):
        for partial in folder.glob(PARTIAL_PREFIX + pattern):
            partial.unlink()


def when_free(action: Callable[[], T]) -> T:
    """Run a file operation, waiting out the moment for which Windows refuses a file that another has open."""
    if sys.platform == "win32":
        for pause_s in (0.01, 0.03, 0.1, 0.3, 1.0):
            with suppress(PermissionError):
                return action()
            time.sleep(pause_s)
    return action()


def _sync_folder(folder: Path) -> None:
    """Make the rename outlast a power cut. Windows and some network disks cannot, and need not."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
