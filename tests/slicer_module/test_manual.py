"""The manual's examples for Slicer's console, under the stand-in."""

import sys
from pathlib import Path

import pytest
import slicer

from nullbus_model import read_scan
from tests.manual.pages import pages_for
from tests.manual.running import run_page
from tests.slicer_module.scans import add_volume


@pytest.mark.parametrize("page", pages_for("slicer"), ids=lambda page: page.name)
def test_examples_run(page, app, tmp_path, monkeypatch, capsys):
    """Only the application has a file reader and a list of self-tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        slicer.util, "loadVolume", lambda path, _: add_volume(read_scan(path).frames[0][None])
    )
    self_tests = {"NullBUS": lambda: sys.modules["NullBUS"].NullBUSTest().runTest()}
    monkeypatch.setattr(slicer, "selfTests", self_tests, raising=False)
    run_page(page, "slicer")
    assert "Lesion" in capsys.readouterr().out
    assert list(Path("study").glob("cases/*/reader-*/frames.json"))
