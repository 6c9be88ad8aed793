"""The manual's examples for napari's console, in a real window on the sample."""

import pytest

from napari_nullbus import window
from napari_nullbus.review.panel import ReviewPanel
from tests.manual.pages import pages_for
from tests.manual.running import run_page
from tests.napari_nullbus import test_window
from tests.napari_nullbus.review.readers import is_idle

pytestmark = test_window.pytestmark


@pytest.mark.parametrize("page", pages_for("napari"), ids=lambda page: page.name)
def test_examples_run(page, make_napari_viewer, qtbot, bundled, plugin, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        window, "LABELS_IMPORTS", ["not yet imported"]
    )  # as in a napari that has just started
    viewer = make_napari_viewer(show=True)
    window.shared_service(viewer)._load = lambda path, device: bundled
    viewer.open_sample(plugin, "phantom")
    run_page(page, "napari", viewer=viewer)
    (panel,) = viewer.window.dock_widgets.values()
    if isinstance(panel, ReviewPanel):
        qtbot.waitUntil(lambda: is_idle(panel.study) and panel.study.desk.sheet is not None, timeout=180_000)
    else:
        assert " mm']" in capsys.readouterr().out
