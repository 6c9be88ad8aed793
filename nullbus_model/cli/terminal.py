"""What the commands share: messages, the progress bar, and options that mean the same in each."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from nullbus_model.errors import ScanError

_LOG_EVERY_S = 10

Model = Annotated[Path | None, typer.Option(help="A checkpoint to use in place of the bundled model.")]
Reader = Annotated[str | None, typer.Option(help="Use only this reader's masks.", metavar="NAME")]
PixelSize = Annotated[
    str | None,
    typer.Option(
        help="In mm, for scans with no calibration: 0.08, or 0.08x0.1 for row x column.", metavar="MM"
    ),
]


def say(text: str) -> None:
    _write(sys.stdout, text)


def warn(text: str) -> None:
    _write(sys.stderr, text)


def finish(failures: Iterable[str]) -> None:
    """Name each failure, and exit with status 1 if there was one."""
    messages = list(dict.fromkeys(failures))
    for message in messages:
        warn(message)
    if messages:
        raise typer.Exit(1)


def parse_pixel_size(text: str | None) -> tuple[float, float] | None:
    from nullbus_model.workspace.case import typed_spacing

    if text is None:
        return None
    try:
        sizes = [float(size) for size in text.lower().removesuffix("mm").replace(",", ".").split("x")]
    except ValueError:
        raise ScanError(f'The pixel size "{text}" must be millimetres, such as 0.08 or 0.08x0.1.') from None
    return typed_spacing(sizes[0] if len(sizes) == 1 else sizes)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, int], None]]:
    """Yield a function of (done, total). In a log it prints a line every few seconds instead."""
    if not sys.stderr.isatty():
        last_s = time.monotonic()

        def log(done: float, total: int) -> None:
            nonlocal last_s
            if time.monotonic() - last_s > _LOG_EVERY_S:
                last_s = time.monotonic()
                warn(f"{label}: {int(done)} of {total} ({done / total:.0%})")

        yield log
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _write(stream: TextIO, text: str) -> None:
    """A file's name may hold terminal codes, or letters that the console's encoding lacks."""
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
