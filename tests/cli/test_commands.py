import csv
import errno
import io
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

from nullbus_model.cli import main
from nullbus_model.phantom import speckle_phantom
from nullbus_model.workspace import State, Workspace, add_scans
from tests.workspace.studies import block, snapshot, table, write_scan

COMMAND = [sys.executable, "-m", "nullbus_model.cli"]


@pytest.fixture
def nullbus(monkeypatch, capsys, tmp_path):
    """Run the command in this process, in a temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nullbus", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture
def scans(tmp_path):
    for seed in range(6):
        write_scan(tmp_path / "scans" / "ab"[seed % 2] / f"{seed // 2}.png", seed)
    return tmp_path / "scans"


def test_from_a_folder_to_masks_in_millimetres(nullbus, tmp_path):
    image, truth = speckle_phantom()
    (tmp_path / "снимки").mkdir()
    Image.fromarray(image).save(tmp_path / "снимки" / "p.png")
    Image.fromarray(truth * 255).save(tmp_path / "снимки" / "p_mask.png")
    (tmp_path / "снимки" / "broken.png").write_bytes(b"not a picture")
    (tmp_path / "prompts.csv").write_text("File;Local;Box\np;oval;122,218,232,388\nq.png;round;\n")
    before = snapshot(tmp_path / "снимки")

    ran = nullbus("segment", "снимки", "--out", "study", "--prompts", "prompts.csv", "--pixel-size", "0.08")
    assert ran.status == 1
    assert "broken.png is not a PNG" in ran.err
    assert '"q.png" matches no scan' in ran.err
    assert "1 segmented, 1 failed" in ran.out
    assert snapshot(tmp_path / "снимки") == before
    (row,) = table(tmp_path / "study" / "lesions.csv")
    assert (row["file"], row["lesion"], row["state"], row["local_text"]) == ("p.png", "1", "proposed", "oval")
    assert float(row["longest_mm"]) == pytest.approx(13.3, rel=0.2)

    assert nullbus("export", "study", "--out", "masks").status == 0
    mask = np.array(Image.open(tmp_path / "masks" / "p_mask.png")) > 0
    assert 2 * (mask & (truth > 0)).sum() / (mask.sum() + truth.sum()) > 0.7
    measured = nullbus("measure", "masks/p_mask.png", "--scan", "снимки/p.png", "--pixel-size", "0,08")
    (again,) = csv.DictReader(io.StringIO(measured.out))
    assert (again["longest_mm"], again["depth_mm"]) == (row["longest_mm"], row["depth_mm"])


def start_task(*arguments, dies_at_sync=-1):
    """`nullbus segment` in a process of its own, on a stand-in model that spares it loading torch."""
    script = f"""
import itertools, os, sys, types
from nullbus_model.cli import main
from tests.workspace.studies import CountingModel
loader = types.SimpleNamespace(load=lambda *_, **__: CountingModel())
sys.modules["nullbus_model.segmenter"] = types.SimpleNamespace(Segmenter=loader)
syncs = itertools.count()
os.fsync = lambda _: next(syncs) == {dies_at_sync} and os._exit(9)
main()
"""
    return subprocess.Popen(
        [sys.executable, "-c", script, "segment", *arguments], cwd=Path(__file__).parents[2]
    )


def test_shards_and_a_killed_run_give_the_result_of_one_process(scans, tmp_path):
    for seed in range(6):
        write_scan(scans / f"{seed}.tif", seed, frames=12)
    one, many = tmp_path / "one", tmp_path / "many"
    tasks = [
        start_task(scans, "--out", one),
        start_task(scans, "--out", many, "--shard", "0/2", dies_at_sync=20),
        start_task(scans, "--out", many, "--shard", "1/2"),
    ]
    assert [task.wait(timeout=300) for task in tasks] == [0, 9, 0]
    assert start_task(scans, "--out", many, "--shard", "2/2").wait(timeout=300) == 0
    assert len(table(one / "lesions.csv")) == 78
    assert table(many / "lesions.csv") == table(one / "lesions.csv")
    assert not list(tmp_path.rglob(".partial*"))


def test_no_patient_detail_is_written_or_printed_and_a_files_calibration_stands(nullbus, tmp_path):
    dataset = pydicom.dcmread(get_testdata_file("examples_rgb_color.dcm"))
    dataset.PatientName, dataset.PatientID, dataset.PixelSpacing = "Secret^Sue", "Secret4711", [0.2, 0.2]
    dataset.save_as(tmp_path / "IM1")
    arguments = ("segment", "IM1", "--out", "study", "--pixel-size", "0.5", "--box", "50,50,150,200", "-v")
    runs = [nullbus(*arguments), nullbus("info", "IM1"), nullbus("info", "study")]
    assert [run.status for run in runs] == [0, 0, 0]
    assert not any("Secret" in run.out + run.err for run in runs)
    assert not any(b"Secret" in content for content in snapshot(tmp_path / "study").values())
    assert table(tmp_path / "study" / "lesions.csv")[0]["pixel_width_mm"] == "0.2"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("segment absent.png --out study", "absent.png does not exist"),
        ("segment empty.png --out study", "empty.png is empty"),
        ("segment notes.txt --out study", "notes.txt is not a PNG"),
        ("segment bare --out study", "no scan in bare"),
        ("segment scans --out scans", "nothing is written among them"),
        ("segment scans --out scans/a", "never written among scans"),
        ("segment scans --out notes.txt", "is a file"),
        ("segment scans --out study --model notes.txt", "not a NullBUS checkpoint"),
        ("segment scans --out study --prompts absent.csv", "absent.csv cannot be read"),
        ("segment scans --out study --shard 3/2", "must be I/N"),
        ("segment scans --out study --threshold 50", "between 0 and 1"),
        ("segment scans --out study --box 1,2,3", "four numbers"),
        ("segment scans --out study --include 1 --include 2", "pairs"),
        ("segment scans --out study --pixel-size big", "millimetres"),
        ("segment scans --out study --pixel-size 78", "78 micrometres is 0.078"),
        ("measure scans --pixel-size 0.08x0.00008", "pixels of 8e-05 mm"),
        ("segment scans --out study --device tpu", "not available"),
        ("measure absent", "absent does not exist"),
        ("measure scans", "not a workspace"),
        ("measure scans/a/0.png --out scans/a/1.png", "End it in .csv"),
        ("export scans --out study", "not a workspace"),
        ("relink absent scans", "no such folder"),
        ("info empty.png", "empty.png is empty"),
        ("info --model empty.png", "not a NullBUS checkpoint"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(nullbus, scans, tmp_path, arguments, cause):
    (tmp_path / "empty.png").touch()
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "bare").mkdir()
    before = sorted(tmp_path.rglob("*"))
    ran = nullbus(*arguments.split())
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (1, "", 1)
    assert cause in ran.err
    assert sorted(tmp_path.rglob("*")) == before


def test_relink_measure_and_info_on_a_reviewed_workspace(nullbus, scans, tmp_path):
    nullbus("segment", scans / "a", "--out", "study")
    assert "0 segmented, 3 already done" in nullbus("segment", "study", "--out", "study").out
    workspace = Workspace.open("study")
    for reader, left in [("Ann", 0), ("Bo", 10)]:
        workspace.review(workspace.cases()[0], reader).save(0, block(left), State.ACCEPTED)
    shutil.move(scans, "moved")
    assert "missing" in nullbus("info", "study").out
    assert nullbus("relink", "study", "moved").out == "Found 3 of 3 scans.\n"
    assert "where either found a lesion: 0.500" in nullbus("info", "study").out
    assert nullbus("measure", "study", "--reader", "bo", "--out", "bo.csv", "--pixel-size", "0.1").status == 0
    assert [(r["reader"], r["area_mm2"]) for r in table(tmp_path / "bo.csv") if r["reader"]] == [
        ("Bo", "2.0")
    ]


def test_importing_names_the_masks_that_fit_no_one_scan(nullbus, scans, tmp_path):
    add_scans(Workspace.create("study"), [scans])
    (tmp_path / "drawn" / "b").mkdir(parents=True)
    for name in ("b/1.png", "2_mask.png", "7.png"):
        Image.fromarray(block().astype(np.uint8)).save(tmp_path / "drawn" / name)
    ran = nullbus("import", "study", "drawn")
    assert ran.status == 1
    assert "fits both a/2.png and b/2.png" in ran.err
    assert "7.png was not imported: no scan" in ran.err
    assert [(r["file"], r["origin"]) for r in table(tmp_path / "study" / "lesions.csv")] == [
        ("b/1.png", "imported")
    ]


def test_measuring_a_folder_of_scans_with_masks(nullbus, scans, tmp_path):
    Image.fromarray(block().astype(np.uint8) * 255).save(scans / "b" / "1_mask.png")
    assert nullbus("measure", scans, "--out", "sizes.csv").status == 0
    assert [(row["file"], row["area_px"]) for row in table(tmp_path / "sizes.csv")] == [("b/1.png", "200")]


def test_info_names_the_model_the_device_and_the_decoders(nullbus, segmenter):
    out = nullbus("info").out
    assert all(text in out for text in (segmenter.info.sha256, "cpu", "JPEG 2000", "not diagnosis"))


def test_gui_hands_its_paths_over_or_names_the_install_line(nullbus, monkeypatch):
    opened = []
    monkeypatch.setitem(sys.modules, "napari_nullbus.launch", SimpleNamespace(launch=opened.extend))
    assert nullbus("gui", "a.png").status == 0
    assert [path.name for path in opened] == ["a.png"]
    monkeypatch.setitem(sys.modules, "napari", None)
    assert 'pip install "napari-nullbus[gui]"' in nullbus("gui").err


def test_help_imports_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "segment" in ran.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "torch", "PIL", "pydantic", "napari"}


@pytest.mark.parametrize("command", [["info"], ["measure"], ["import", "study"]])
@pytest.mark.parametrize("path", ["absent", "a" * 300], ids=["absent", "too long"])
def test_a_path_that_cannot_be_used_gets_one_message(nullbus, command, path):
    Workspace.create("study")
    done = nullbus(*command, path)
    assert done.status == 1
    assert done.err.startswith(path)
    assert "Check the path" in done.err


def test_output_sent_to_a_full_disk_gets_one_message(nullbus, scans, monkeypatch):
    def full(text):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(sys.modules["nullbus_model.cli.info"], "say", full)
    ran = nullbus("info", scans / "a" / "0.png")
    assert (ran.status, ran.err.splitlines()) == (1, [ANY])
    assert "No space left" in ran.err
