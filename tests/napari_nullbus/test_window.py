"""A real napari window, real mouse and key events, and the bundled model."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from qtpy.QtCore import QPoint, QPointF, Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QLabel, QMessageBox

from napari_nullbus.entries import SegmentEntry
from napari_nullbus.launch import open_window
from napari_nullbus.panel import SegmentPanel
from napari_nullbus.pointer import Tool
from napari_nullbus.widgets import close_guard
from napari_nullbus.window import canvas_widget, shared_service
from nullbus_model import Workspace
from nullbus_model.io.masks import read_mask
from nullbus_model.phantom import speckle_phantom
from tests.napari_nullbus.scenes import DarkIsLesion, dice

pytestmark = pytest.mark.skipif(
    sys.platform == "linux" and not os.environ.get("DISPLAY"), reason="needs a screen: run under xvfb-run"
)

IMAGE, TRUTH = speckle_phantom()
CENTRE = (176, 302)
LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
CONTROL, PLAIN = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self, viewer, panel, qtbot):
        self.viewer, self.panel, self.controller, self.qtbot = viewer, panel, panel.controller, qtbot
        self.canvas = canvas_widget(viewer)
        viewer.window.resize(1366, 700)
        self.canvas.window().activateWindow()
        self.settle()
        viewer.reset_view()
        self.settle()

    @property
    def mask(self):
        return self.controller.annotation.labels.data

    def settle(self):
        """Until the model has answered and the panel has caught up."""
        timers = self.panel.findChildren(QTimer, options=Qt.FindChildOption.FindDirectChildrenOnly)
        QApplication.processEvents()
        self.qtbot.waitUntil(
            lambda: not (self.controller.busy or any(timer.isActive() for timer in timers)), timeout=180_000
        )

    def at(self, point):
        return self.panel.marks.pixel_to_canvas().map(QPointF(point[1], point[0])).toPoint()

    def press(self, button):
        QTest.mouseClick(button, LEFT)
        self.settle()

    def click(self, point, button=LEFT, modifier=PLAIN):
        QTest.mouseClick(self.canvas, button, modifier, self.at(point))
        self.settle()

    def drag(self, start, end):
        QTest.mousePress(self.canvas, LEFT, PLAIN, self.at(start))
        for point in np.linspace(start, end, 4)[1:]:
            QTest.qWait(20)  # vispy drops moves that follow each other more closely
            QTest.mouseMove(self.canvas, self.at(point))
        QTest.mouseRelease(self.canvas, LEFT, PLAIN, self.at(end))
        self.settle()

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(self.focus(), key, modifier)
        self.settle()

    def type(self, text):
        for character in text:
            QTest.keyClick(self.focus(), character)

    def focus(self):
        widgets = (QApplication.activePopupWidget(), self.canvas.window().focusWidget(), self.canvas)
        return next(each for each in widgets if each is not None)  # In PyQt, an empty combo box is false.


@pytest.fixture
def open_panel(make_napari_viewer, qtbot, bundled, plugin):
    def open_panel(data=IMAGE, **options):
        viewer = make_napari_viewer(show=True)
        shared_service(viewer)._load = lambda path, device: bundled
        viewer.add_image(data, name="scan", **options)
        _, panel = viewer.window.add_plugin_dock_widget(plugin, "Segment")
        qtbot.waitUntil(lambda: panel.controller.annotation is not None, timeout=60_000)
        return User(viewer, panel, qtbot)

    return open_panel


def test_from_the_sample_to_a_saved_mask(qtbot, tmp_path, plugin, own_window):
    """As `nullbus gui` opens it, with the model in its own process."""
    viewer = open_window()
    try:
        [panel] = viewer.window.dock_widgets.values()
        user = User(viewer, panel, qtbot)
        user.press(panel.segment)
        found = user.mask.copy()
        assert dice(found, TRUTH) > 0.7
        assert panel.table.item(0, 1).text().endswith(" mm")
        assert user.controller.service.info.name in panel.model.name.text()
        shown = [label.text() for label in panel.findChildren(QLabel) if label.isVisible()]
        assert "For research, not diagnosis" in shown

        area = panel.table.item(0, 2).text()
        user.key(Qt.Key.Key_P)
        user.drag((176, 370), (176, 450))
        assert user.mask[176, 440] == 1 and panel.table.item(0, 2).text() != area
        user.key(Qt.Key.Key_Z, CONTROL)
        assert_array_equal(user.mask, found)
        assert panel.table.item(0, 2).text() == area

        def choose_file():
            dialog = QApplication.activeModalWidget()
            dialog.setDirectory(str(tmp_path))
            dialog.accept()

        QTimer.singleShot(0, choose_file)
        user.press(panel.save)
        qtbot.waitUntil(lambda: panel.status.label.text().startswith("Saved"), timeout=30_000)
        assert_array_equal(read_mask(tmp_path / "Simulated speckle phantom_mask.png")[0], found)
        assert (tmp_path / "lesions.csv").exists()
        user.key(Qt.Key.Key_Z, CONTROL)
        assert not user.mask.any()
    finally:
        viewer.close()


def test_clicks_and_boxes_land_where_the_mouse_is_on_a_turned_image(open_panel):
    user = open_panel(scale=(0.2, 0.15), translate=(40, -7), rotate=20)
    view = user.viewer.scene.camera.center, user.viewer.scene.camera.zoom
    user.key(Qt.Key.Key_I)
    user.drag((115, 210), (235, 395))
    assert dice(user.mask, TRUTH) > 0.7
    assert user.controller.hints().box == pytest.approx((115, 210, 235, 395), abs=3)
    user.click((176, 400))
    user.click((150, 290), RIGHT)
    user.click((205, 300), LEFT, CONTROL)
    hints = user.controller.hints()
    assert np.allclose([*hints.include, *hints.exclude], [(176, 400), (150, 290), (205, 300)], atol=2)
    assert [user.mask[tuple(map(int, point))] for point in (*hints.include, *hints.exclude)] == [1, 0, 0]
    assert user.controller.selected == 1
    assert (user.viewer.scene.camera.center, user.viewer.scene.camera.zoom) == view

    QTest.keyPress(user.focus(), Qt.Key.Key_Space)
    user.drag((50, 50), (90, 90))
    QTest.keyRelease(user.focus(), Qt.Key.Key_Space)
    assert user.viewer.scene.camera.center != view[0] and user.panel.pointer.tool is Tool.POINT
    for _ in range(4):
        user.key(Qt.Key.Key_Z, CONTROL)
    assert not user.mask.any()


def test_typing_offers_the_vocabulary_and_triggers_no_shortcut(open_panel):
    user = open_panel()
    panel = user.panel
    user.key(Qt.Key.Key_S)
    found = user.mask.copy()
    panel.local_text.setFocus()
    user.type("hypoe")
    user.key(Qt.Key.Key_Down)
    user.key(Qt.Key.Key_Return)
    user.type("dented")
    assert panel.local_text.text() == "hypoechoic, dented"
    assert_array_equal(user.mask, found)
    assert user.controller.annotation.labels.mode == "pan_zoom"
    user.key(Qt.Key.Key_Return)
    assert "Used: lesion prompt. Not understood: dented." in panel.status.label.text()
    assert user.focus() is user.canvas
    panel.global_text.setFocus()
    user.key(Qt.Key.Key_Down)
    popup = QApplication.activePopupWidget()
    offer = popup.model().index(1, 0)
    phrase = offer.data()
    QTest.mouseClick(popup.viewport(), LEFT, PLAIN, popup.visualRect(offer).center())
    assert user.controller.notes.global_text == f"{phrase}, "

    user.viewer.add_image(IMAGE[:, ::-1], name="<b>next</b>")
    assert panel.local_text.text() == "" and panel.table.rowCount() == 0


def test_split_merge_calibrate_and_threshold(open_panel):
    user = open_panel()
    panel = user.panel
    user.press(panel.segment)
    found = user.mask.copy()
    user.press(panel.tools[Tool.SPLIT])
    user.drag((60, 330), (300, 330))
    assert (user.mask[176, 280], user.mask[176, 350], panel.table.rowCount()) == (1, 2, 2)
    user.press(panel.tools[Tool.MERGE])
    assert_array_equal(user.mask, found)

    assert panel.table.item(0, 1).text().endswith(" px")
    user.press(panel.calibration.calibrate)
    user.drag((10, 20), (410, 20))
    user.type("40")
    user.key(Qt.Key.Key_Return)
    assert user.controller.hand_spacing_mm == pytest.approx((0.1, 0.1), rel=0.01)
    assert panel.table.item(0, 1).text().endswith(" mm")

    handle = panel.threshold.rect().center()
    QTest.mousePress(panel.threshold, LEFT, PLAIN, handle)
    for shift in (20, 40, 60):
        QTest.mouseMove(panel.threshold, handle - QPoint(shift, 0))
    QTest.mouseRelease(panel.threshold, LEFT, PLAIN, handle - QPoint(60, 0))
    user.settle()
    assert user.controller.threshold < 0.4 and user.mask.sum() > found.sum()
    user.key(Qt.Key.Key_Z, CONTROL)
    assert_array_equal(user.mask, found)


def test_a_clip_fits_a_laptop_and_closing_the_panel_mid_run_keeps_its_frames(open_panel, qtbot):
    user = open_panel(np.broadcast_to(IMAGE, (200, *IMAGE.shape)))
    panel, window = user.panel, user.canvas.window()
    QTest.mouseClick(panel.clip.segment, LEFT)
    qtbot.waitUntil(lambda: panel.clip.progress.value() >= 2, timeout=60_000)
    assert window.width() <= 1366 and window.height() <= 700 and panel.width() < 400
    assert panel.status.viewport().height() >= 3 * panel.status.label.fontMetrics().lineSpacing() + 2
    labels = user.controller.annotation.labels
    user.viewer.window.remove_dock_widget(panel)
    assert dice(labels.data[1], TRUTH) > 0.7 and not labels.data[-1].any()
    assert not labels.keymap and user.controller.annotation is None


def test_the_window_asks_before_closing_over_an_unsaved_mask(open_panel, home):
    user, asked = open_panel(), []
    viewer, panel, window = user.viewer, user.panel, user.canvas.window()
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)  # The fixture closes it again.

    def close(answer):
        def reply():
            box = window.findChildren(QMessageBox)[-1]
            asked.append(box.text())
            QTest.mouseClick(next(each for each in box.buttons() if answer in each.text()), LEFT)

        QTimer.singleShot(0, reply)
        window.close()

    user.press(panel.new)
    user.key(Qt.Key.Key_3)  # napari's polygon, whose overlay is made a turn after the layer
    for corner in ((20, 20), (20, 90), (90, 20)):
        user.click(corner)
    user.key(Qt.Key.Key_Return)
    assert user.mask[40, 40] == 1
    viewer.window.remove_dock_widget(panel)
    window.findChild(close_guard.CloseGuard).spares.update(viewer.layers).result()
    close("Go back")
    assert window.isVisible() and "Lesions of scan" in asked[0] and list(home.glob("unsaved/*"))
    close("Discard")
    assert not window.isVisible() and not list(home.glob("unsaved/*"))


def test_an_unsaved_mask_has_a_spare_copy_that_another_window_points_to(open_panel, qtbot, home, monkeypatch):
    monkeypatch.setattr(close_guard, "SPARE_DELAY_MS", 10)

    def copies():
        return [read_mask(path)[0] for path in home.glob("unsaved/scan *_mask.tif")]

    def has_copy():
        return any(np.array_equal(copy, user.mask) for copy in copies())

    def points_to_copies(panel):
        return any(str(home / "unsaved") in label.text() for label in panel.findChildren(QLabel))

    user = open_panel()
    user.press(user.panel.segment)
    labels = user.controller.annotation.labels
    for edit in (lambda: labels.paint((30, 30), 2), labels.undo):
        edit()
        qtbot.waitUntil(has_copy, timeout=30_000)
    assert len(copies()) == 1
    assert not points_to_copies(user.panel) and points_to_copies(open_panel().panel)
    user.viewer.layers.remove(labels)
    qtbot.waitUntil(lambda: not list(home.glob("unsaved/*")), timeout=30_000)


def test_a_spare_copy_that_fails_is_reported_once_and_tried_again(open_panel, qtbot, home, monkeypatch):
    monkeypatch.setattr(close_guard, "SPARE_DELAY_MS", 300)
    monkeypatch.setattr(close_guard, "show_warning", (said := []).append)
    home.mkdir(parents=True)
    (home / "unsaved").write_text("A file is in the folder's way.")
    user = open_panel()
    user.press(user.panel.new)
    labels = user.controller.annotation.labels
    labels.paint((30, 30), 1)
    qtbot.waitUntil(lambda: bool(said), timeout=30_000)
    labels.paint((60, 60), 1)
    qtbot.wait(700)
    (home / "unsaved").unlink()
    labels.paint((90, 90), 1)
    qtbot.waitUntil(lambda: any(home.glob("unsaved/scan *_mask.tif")), timeout=30_000)
    assert len(said) == 1 and f"{home / 'unsaved'}: File exists. Save them" in said[0]


def test_a_placeholder_gives_its_dock_to_the_panel(make_napari_viewer, qtbot, bundled, plugin, monkeypatch):
    monkeypatch.setattr(SegmentEntry, "logic", "colorsys")
    viewer = make_napari_viewer(show=True)
    shared_service(viewer)._load = lambda path, device: bundled
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    dock, entry = viewer.window.add_plugin_dock_widget(plugin, "Segment")
    assert isinstance(entry, SegmentEntry)
    qtbot.waitUntil(lambda: isinstance(dock.widget(), SegmentPanel), timeout=60_000)
    assert dock.widget().isVisible() and not entry.isVisible()
    assert entry.controller is dock.widget().controller


def test_an_embedded_panel_shares_the_model_and_the_mouse_is_given_back(open_panel, qtbot):
    user = open_panel()
    embedded = SegmentPanel(user.viewer, embedded=True)
    qtbot.addWidget(embedded)
    assert embedded.controller.service is user.controller.service
    assert embedded.minimumSizeHint().height() < 370
    embedded.shut_down()

    user.press(user.panel.tools[Tool.POINT])
    user.click(CENTRE)
    labels, place = user.controller.annotation.labels, user.at((20, 20))
    user.viewer.window.remove_dock_widget(user.panel)
    labels.mode = "pick"
    QTest.mouseClick(user.canvas, LEFT, PLAIN, place)
    assert labels.selected_label == 0


def test_opening_a_workspace_shows_the_review_panel(make_napari_viewer, plugin, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("napari_nullbus.review.panel.ReviewPanel.open", lambda _, path: opened.append(path))
    viewer, study = make_napari_viewer(), Workspace.create(tmp_path / "study").path
    shared_service(viewer)._load = lambda path, device: DarkIsLesion()
    assert viewer.open(study, plugin=plugin) == []
    assert opened == [study] and list(viewer.window.dock_widgets) == [f"Review ({plugin})"]


def test_removing_every_layer_and_opening_another_scan_does_not_crash():
    """In a process of its own, since the fault is a segmentation fault. It needs a draw after each step."""
    script = """
import napari, numpy as np
from qtpy.QtTest import QTest
from napari_nullbus.panel import SegmentPanel
from napari_nullbus.service import ModelService
from tests.napari_nullbus.scenes import DarkIsLesion

viewer = napari.Viewer()
service = ModelService(load=lambda path, device: DarkIsLesion())
viewer.window.add_dock_widget(panel := SegmentPanel(viewer, embedded=True, service=service))
for side in (480, 128, 480):
    viewer.layers.clear()
    viewer.add_image(np.random.default_rng(0).random((side, side)))
    QTest.qWait(300)
    viewer.add_labels(np.ones((side, side), np.uint8))
    QTest.qWait(300)
viewer.close()
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], timeout=300)
    assert ended.returncode == 0
