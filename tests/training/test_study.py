import json

import pandas as pd
import pytest

from nullbus_training.evaluate import card_of
from nullbus_training.folds import read_folds, write_folds
from nullbus_training.hardware import Hardware
from nullbus_training.report import write_report
from nullbus_training.scores import as_table, read_scores
from tests.training.tiny import SETTINGS


def test_five_folds_score_each_image_once_and_a_second_run_repeats_nothing(
    command, clinic, samples, tiny_file, tmp_path
):
    arguments = ("cv", clinic, "--out", tmp_path, "--config", tiny_file, "--regime", "text")
    assert not command(*arguments, "--fold", 3).status
    done = {path: path.stat().st_mtime_ns for path in (tmp_path / "runs/compact/fold3").iterdir()}
    result = command(*arguments)
    assert "Table 3" in result.out
    assert done == {path: path.stat().st_mtime_ns for path in done}

    scores, folds = read_scores(tmp_path / "scores/compact.csv"), read_folds(tmp_path / "folds.csv", samples)
    assert sorted(scores.query("regime == 'none'")[["image", "fold"]].values.tolist()) == sorted(
        map(list, folds.items())
    )
    for fold in range(5):
        trained_on = card_of(tmp_path / f"runs/compact/fold{fold}/model.safetensors").trained_on
        assert set(trained_on) == {sample.digest for sample in samples if folds[sample.key] != fold}
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/jpeg") == 9
    assert "a line for each fold" in page

    assert "another recipe" in command(*arguments, "--epochs", 2).err
    assert "other protocol" in command(*arguments, "--paper-protocol").err
    write_folds(tmp_path / "folds.csv", samples, {key: (fold + 1) % 5 for key, fold in folds.items()})
    assert "other images" in command(*arguments).err


def test_every_variant_runs_under_the_papers_protocol_for_as_many_steps(
    command, clinic, tmp_path, monkeypatch
):
    lengths, loader = [], Hardware.loader
    monkeypatch.setattr(
        Hardware, "loader", lambda self, items, size: lengths.append(len(items)) or loader(self, items, size)
    )
    settings, study = tmp_path / "tiny.json", tmp_path / "study"
    settings.write_text(json.dumps(SETTINGS | {"recipe": SETTINGS["recipe"] | {"batch_size": 8}}))
    result = command(
        "cv",
        clinic,
        "--out",
        study,
        "--config",
        settings,
        "--variant",
        "all",
        "--fold",
        0,
        "--paper-protocol",
    )
    assert not result.status, result.err
    assert list(pd.read_csv(study / "report-tables/table2.csv").Method) == ["compact", "compact-u-resnet"]
    assert len(pd.read_csv(study / "report-tables/table4.csv")) == 6
    assert len(pd.read_csv(study / "folds.csv")) == 10
    scores = read_scores(study / "scores/compact.csv")
    assert all(regime == "none" or regime.endswith("text") for regime in scores.regime)
    trained = (study / "runs/compact-text-only/fold0/images.txt").read_text().split()
    assert set(trained) <= {f"clinic/images/{seed}.png" for seed in range(0, 10, 2)}
    assert lengths == [8] * 7
    assert "This is the paper's protocol" in (study / "report.html").read_text()


def test_the_tables_use_text_where_there_is_any_and_compare_like_with_like(tmp_path):
    def rows(regime, dices):
        about = {"dataset": "<b>ward</b>", "label": "benign", "regime": regime}
        return [
            about | {"image": str(k), "group": str(k), "fold": k // 3, "dice": d} for k, d in enumerate(dices)
        ]

    clicks = [row for name in ("1 click", "3 clicks", "5 clicks") for row in rows(name, [0.9, 1.0])]
    methods = {
        "<i>$_$": as_table(rows("none", [0.5, 0.5, 0.5, 0.1]) + rows("text", [0.8]) + clicks),
        "<i>$_$-no-text": as_table(rows("none", [0.4, 0.4, 0.4])),
    }
    write_report(methods, tmp_path / "page.html")

    def column(table, name="Dice"):
        return list(pd.read_csv(tmp_path / f"page-tables/{table}.csv")[name])

    assert column("table2") == pytest.approx([0.475])
    assert column("table3") == pytest.approx([0.6, 0.1, 0.35])
    assert column("table4") == pytest.approx([0.4, 0.6])
    assert column("differences", "Change in Dice") == pytest.approx([-0.2, -0.1])
    page = (tmp_path / "page.html").read_text()
    assert "Dice against clicks" in page
    assert "<b>" not in page
    assert "<i>" not in page


def test_a_method_is_paired_with_its_own_run_or_else_with_one_that_shares_its_images(tmp_path):
    def table(fold, *dices):
        about = {"label": "benign", "regime": "none", "fold": fold}
        return as_table(
            about | {"image": f"{fold}{k}", "group": f"{fold}{k}", "dataset": "AB"[k], "dice": dice}
            for k, dice in enumerate(dices)
        )

    methods = {
        "compact": table(1, 0.9, 0.9),
        "paper": table(0, 0.8, 0.8),
        "short": table(0, 0.7, 0.7),
        "short-u-resnet": table(0, 0.7, 0.3),
    }
    write_report(methods, tmp_path / "page.html")
    assert list(pd.read_csv(tmp_path / "page-tables/table2.csv").Folds) == [1, 0, 0, 0]
    by_set = pd.read_csv(tmp_path / "page-tables/differences-by-set.csv")
    assert by_set[["Method", "Reference", "Set", "Change in Dice"]].values.tolist() == [
        ["short", "paper", "A", -0.1],
        ["short", "paper", "B", -0.1],
        ["short-u-resnet", "short", "A", 0],
        ["short-u-resnet", "short", "B", -0.4],
    ]
