"""A user's table of what is known about each scan: its prompts, its pixel size and its patient."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from nullbus_model.errors import PromptError, ScanError, TableError
from nullbus_model.io.discovery import Discovery, split_suffix
from nullbus_model.io.table import Row, read_table
from nullbus_model.prompt import Box, Point, Prompt
from nullbus_model.workspace.case import typed_spacing
from nullbus_model.workspace.frames import prompt_record
from nullbus_model.workspace.names import fold

_SIDES = ("top", "left", "bottom", "right")
_COLUMNS = ("global_text", "local_text", "box", *_SIDES, "include", "exclude", "pixel_size_mm", "patient")
_ALIASES = {
    "file": ("file name", "file path", "image", "image name", "image filename", "image path", "scan", "path"),
    "global_text": ("global", "global prompt"),
    "local_text": ("local", "local prompt"),
    "pixel_size_mm": ("spacing mm", "pixel spacing mm"),
    "patient": ("patient id", "patient number"),
    **{side: (f"box {side}",) for side in _SIDES},
}


@dataclass(frozen=True)
class Given:
    """What one row says of its scan."""

    prompt: Prompt = field(default_factory=Prompt)
    spacing_mm: tuple[float, float] | None = None
    patient: str | None = None

    def prompt_over(self, default: Prompt | None) -> Prompt:
        """The row's prompt, with `default` filling the fields that it leaves blank."""
        return replace(default or Prompt(), **{name: getattr(self.prompt, name) for name in self.prompt.used})


@dataclass(frozen=True)
class PromptTable:
    """The rows by the path of their scan, and what the user should know, such as rows that match no scan."""

    by_scan: Mapping[Path, Given]
    notices: tuple[str, ...]


def read_prompt_table(path: str | os.PathLike[str], found: Discovery) -> PromptTable:
    """Read a table and match its rows to scans. docs/batch.md lists the columns.

    Raises:
        TableError: A cell is malformed, a row fits several scans, two rows disagree, or no row fits any scan.
    """
    table = read_table(path, required=["file"], optional=_COLUMNS, aliases=_ALIASES)
    if table.columns == ("file",):
        raise TableError(
            f"{path} has no column but file that NullBUS reads. Add one of {', '.join(_COLUMNS)}."
        )
    notices = []
    if table.other_columns:
        notices.append(f"{path}: these columns are not read: {', '.join(table.other_columns)}.")

    scans = ScanIndex(found)
    matched: dict[Path, tuple[Row, Given]] = {}
    for row in table.rows:
        fits = scans.named(row["file"], beside=table.path.parent)
        if len(fits) > 1:
            raise row.error(f'"{row["file"]}" fits both {fits[0]} and {fits[1]}. Give its folder and suffix')
        if not fits:
            cause = f'"{row["file"]}" matches no scan' if row["file"] else "it names no file"
            notices.append(str(row.error(f"{cause}, so the row is not used")))
            continue
        given = _given(row)
        first, earlier = matched.setdefault(fits[0], (row, given))
        if _content(earlier) != _content(given):
            raise row.error(f"it disagrees with row {first.line} about {fits[0].name}. Keep one row a scan")
    if not matched:
        example = f', such as "{found.scans[0].path.name}"' if found.scans else ""
        raise TableError(f"{path}: no row matches a scan. Under file, give each scan's name{example}.")
    if unlisted := [scan.path for scan in found.scans if scan.path not in matched]:
        notices.append(f"{path} has no row for {len(unlisted)} of the scans, such as {unlisted[0].name}.")
    return PromptTable({scan: given for scan, (_, given) in matched.items()}, tuple(notices))


def parse_box(text: str) -> Box | None:
    """Four numbers, with commas, semicolons or spaces between them, in brackets or not."""
    sides = _numbers(text, "box")
    if len(sides) not in (0, 4):
        raise PromptError(f'The box "{text}" must be four numbers: top, left, bottom, right.')
    return (sides[0], sides[1], sides[2], sides[3]) if sides else None


def parse_points(text: str) -> list[Point]:
    """Pairs of row and column, such as "120,200; 130,260"."""
    if any(len(_numbers(group, "points")) % 2 for group in re.split(r"[;)\]]", text)):
        raise PromptError(f'The points "{text}" must be pairs of row and column, such as "120,200; 130,260".')
    numbers = _numbers(text, "points")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _numbers(text: str, name: str) -> list[float]:
    try:
        return [float(word) for word in re.findall(r"[^\s,;()\[\]]+", unicodedata.normalize("NFKC", text))]
    except ValueError:
        raise PromptError(f'The {name} "{text}" must be numbers, with commas between them.') from None


def _given(row: Row) -> Given:
    sides = [side for name in _SIDES if (side := row.number(name, unit="px")) is not None]
    if sides and (row["box"] or len(sides) < len(_SIDES)):
        raise row.error("give the box either under box, or under all four of top, left, bottom and right")
    size_mm = row.number("pixel_size_mm", unit="mm")
    try:
        prompt = Prompt(
            global_text=row["global_text"],
            local_text=row["local_text"],
            box=(sides[0], sides[1], sides[2], sides[3]) if sides else parse_box(row["box"]),
            include=parse_points(row["include"]),
            exclude=parse_points(row["exclude"]),
        )
        return Given(prompt, None if size_mm is None else typed_spacing(size_mm), row["patient"] or None)
    except (PromptError, ScanError) as error:
        raise row.error(str(error)) from error


def _content(given: Given) -> tuple[Any, ...]:
    return prompt_record(given.prompt), given.spacing_mm, given.patient


class ScanIndex:
    """Finds scans by any ending of their path, with or without the suffix, in any letter case."""

    def __init__(self, found: Discovery) -> None:
        self._found = found
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for scan in found.scans:
            for name in {fold(scan.path.name), fold(split_suffix(scan.path.name)[0])}:
                self._by_name[name].append(scan.path)

    def named(self, text: str, *, beside: Path) -> list[Path]:
        parts = [part for part in re.split(r"[/\\]", text) if part not in ("", ".")]
        if not parts:
            return []
        scans = self._by_name.get(fold(parts[-1]), [])
        folders = parts[:-1]
        if ".." in folders or Path(text).is_absolute():
            folder = (beside / text.replace("\\", "/")).parent.resolve()
            if folder.is_dir():
                folders = list(folder.parts)
        fits = [scan for scan in scans if _ends_with(scan.parent.parts, folders)]
        if not fits and PureWindowsPath(text).root:  # Written on another computer.
            fits = [scan for scan in scans if _ends_with(folders, self._folders(scan, with_root=True))]
        for closer in (
            lambda scan: len(self._folders(scan, with_root=False)) == len(folders),
            lambda scan: fold(scan.name) == fold(parts[-1]),
            lambda scan: list(scan.parts[-len(parts) :]) == parts,
        ):
            fits = [scan for scan in fits if closer(scan)] or fits  # type: ignore[no-untyped-call]
        return fits

    def _folders(self, scan: Path, *, with_root: bool) -> tuple[str, ...]:
        return scan.parts[len(self._found.root_of(scan).parts) - with_root : -1]


def _ends_with(parts: Sequence[str], ending: Sequence[str]) -> bool:
    return len(ending) <= len(parts) and all(
        fold(one) == fold(other) for one, other in zip(reversed(parts), reversed(ending), strict=False)
    )
