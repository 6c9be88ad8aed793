"""The manual's pages, and the examples in them."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"(<!-- not run\b[^\n]*-->\s*)?^( *)```(\w*)\n(.*?)^\2```", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    """A fenced block. `<!-- not run: why -->` on the line above has it parsed and no more."""

    language: str
    text: str
    runs: bool

    @property
    def host(self):
        """The application in whose console it is typed, if any."""
        if self.language == "python" and (
            found := re.search(r"^[^#\n]*\b(viewer|slicer)\.", self.text, re.M)
        ):
            return {"viewer": "napari", "slicer": "slicer"}[found[1]]
        return None


def blocks(page):
    return [
        Block(language, re.sub(f"(?m)^{indent}", "", text), runs=not marker)
        for marker, indent, language, text in _BLOCK.findall(page.read_text("utf-8"))
    ]


def pages_for(host):
    return [page for page in PAGES if any(block.host == host for block in blocks(page))]


def commands(text):
    """The words of each command of a script, with those that one wraps, as sbatch does. A variable is 1."""
    for line in re.sub(r"\$\{?\w+\}?", "1", text.replace("\\\n", " ")).splitlines():
        for part in line.split(" && "):
            words = shlex.split(part, comments=True)
            while words and re.match(r"\w+=", words[0]):
                del words[0]
            if words:
                yield [Path(words[0]).name, *words[1:]]
            for word in words[1:]:
                if re.match(r"nullbus(-train)? ", word):
                    yield from commands(word)


def mentions(page):
    """The words of each of our commands that the running text names."""
    text = _BLOCK.sub("", page.read_text("utf-8"))
    return [span.split() for span in re.findall(r"`(nullbus(?:-train)?\s[^`]*)`", text)]
