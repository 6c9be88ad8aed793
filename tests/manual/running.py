"""Running an example as it is written, but on phantoms, and with training cut down to a moment."""

import argparse
import csv
import re
import runpy
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest
from typer.main import get_command

import nullbus_model.cli
import nullbus_training.cli
from nullbus_model import checkpoint
from nullbus_model.config import PRESETS
from nullbus_training.config import RECIPES
from tests.manual.pages import ROOT, blocks, commands
from tests.manual.props import IMAGE, LABELS, provide
from tests.training.tiny import TINY, save

PROGRAMS = {"nullbus": nullbus_model.cli, "nullbus-train": nullbus_training.cli}
ONLY_PARSED = {"gui", "download"}
SMALLER = {
    "--epochs": "1",
    "--steps": "1",
    "--workers": "0",
    "--devices": "1",
    "--nodes": "1",
    "--device": "cpu",
}
UNLESS_GIVEN = {"cv": ("--fold", "0"), "finetune": ("--steps", "1")}
TINY_MODEL = ROOT / "tests" / "released" / "format-1" / "model.safetensors"


def run_page(page, host=None, **names):
    """Run a page's examples for one host, in order, in the current folder. Python blocks share `names`."""
    names.setdefault("labels", LABELS)
    for block in blocks(page):
        if block.host != host:
            continue
        if block.language == "python":
            code = compile(block.text, page.name, "exec")
            if block.runs:
                provide(re.findall(r'"([\w./-]+)"', block.text))
                exec(code, names)
        elif block.language in ("sh", "bash", "console"):
            for words in commands(block.text):
                parse(words)
                if block.runs and words[0] in PROGRAMS and words[1] not in ONLY_PARSED:
                    run(words)
        elif block.language == "toml" and block.runs:
            TINY.changed(tomllib.loads(block.text))
        elif block.language == "csv" and block.runs:
            _use_table(block.text)
        else:
            assert not re.search(r"(?m)^(nullbus|nullbus-train|python3?|pip) ", block.text), "Mark it as sh."


def parse(words):
    """Check a command against its program's own options, and do none of its work."""
    program, *arguments = words
    if program in PROGRAMS:
        group = get_command(PROGRAMS[program].app)
        for command in group.commands.values():
            command.callback = None
        assert not group.main(arguments, program, standalone_mode=False)
    elif program == "pip":
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
            "optional-dependencies"
        ]
        for named in re.findall(r"(?:\.|napari-nullbus)\[(.*?)\]", " ".join(arguments)):
            assert set(named.split(",")) <= extras.keys()
    elif program in ("python", "python3") and arguments[:2] not in (["-m", "venv"], ["-m", "pytest"]):
        _parse_script(arguments)


def run(words):
    provide(words[2:])
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        if words[0] == "nullbus-train":
            words = _cut_down(words, patch)
        patch.setattr(sys, "argv", words)
        PROGRAMS[words[0]].main()
    assert not ended.value.code, words


def _cut_down(words, patch):
    patch.setattr(checkpoint, "BUNDLED", TINY_MODEL)
    for preset in PRESETS:
        patch.setitem(PRESETS, preset, TINY.network.model_copy(update={"preset": preset}))
        patch.setitem(RECIPES, preset, TINY.recipe)
    words = [
        "no-text" if (before, word) == ("--variant", "all") else SMALLER.get(before, word)
        for before, word in zip(["", *words], words, strict=False)
    ]
    added = UNLESS_GIVEN.get(words[1])
    return [*words, *added] if added and added[0] not in words else words


class _Parsed(Exception):
    pass


def _parse_script(arguments):
    """A script of the checkout is stopped as soon as argparse has read its options."""
    if arguments[0] == "-m":
        module = ROOT.joinpath(*arguments[1].split("."))
        path, options = (
            module / "__main__.py" if module.is_dir() else module.with_suffix(".py"),
            arguments[2:],
        )
    else:
        path, options = ROOT / arguments[0], arguments[1:]
    if ".parse_args(" not in path.read_text("utf-8"):
        return
    parse_args = argparse.ArgumentParser.parse_args

    def stop(parser):
        parse_args(parser, options)
        raise _Parsed

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", stop),
        mock.patch.object(sys, "path", [str(path.parent), *sys.path]),
        pytest.raises(_Parsed),
    ):
        runpy.run_path(str(path), run_name="__main__")


def _use_table(text):
    """A table of prompts, or of training data, beside the files that it names."""
    rows = list(csv.DictReader(text.splitlines()))
    folder = Path(f"table of {next(iter(rows[0]))}s")
    for row in rows:
        for column, pixels in (("file", IMAGE), ("image", IMAGE), ("mask", LABELS)):
            if row.get(column):
                save(folder / row[column], pixels)
    (table := folder.with_suffix(".csv") if "file" in rows[0] else folder / "data.csv").write_text(
        text, "utf-8"
    )
    if "file" in rows[0]:
        run(["nullbus", "segment", str(folder), "--prompts", str(table), "--out", "prompted"])
    else:
        run(["nullbus-train", "check", str(table)])
