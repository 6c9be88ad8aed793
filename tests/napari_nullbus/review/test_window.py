"""A real napari window, real mouse and key events, and the bundled model."""

import shutil

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from pydicom import examples
from qtpy.QtCore import QEvent, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QMenu

from napari_nullbus.window import canvas_widget, shared_service
from nullbus_model.phantom import Mass, speckle_phantom
from nullbus_model.workspace import Workspace
from tests.napari_nullbus import test_window as segment
from tests.napari_nullbus.review.readers import full_disk, is_idle
from tests.napari_nullbus.scenes import dice
from tests.workspace.studies import table

pytestmark = segment.pytestmark

Key, SHIFT = Qt.Key, Qt.KeyboardModifier.ShiftModifier
PHANTOMS = [speckle_phantom(masses=[Mass((0.42, 0.35 + 0.1 * k))], seed=k) for k in range(4)]
FAR = (380, 40)


class User(segment.User):
    def __init__(self, viewer, review, qtbot):
        self.review, self.study = review, review.study
        super().__init__(viewer, review.segment, qtbot)

    file = property(lambda self: self.study.session.case.file)
    said = property(lambda self: self.review.decisions.status.label.text())

    def settle(self):
        self.qtbot.waitUntil(lambda: is_idle(self.study), timeout=180_000)
        super().settle()
        self.qtbot.waitUntil(lambda: is_idle(self.study), timeout=180_000)

    def stored(self, place, reader="ana"):
        workspace = Workspace.open(self.study.home.recent()[0])
        return workspace.review(workspace.cases()[place], reader)

    def pick(self, control, text):
        QTest.mouseClick(control, segment.LEFT)
        menu = control.findChild(QMenu)
        [action] = [each for each in menu.actions() if each.text().startswith(text)]
        QTest.mouseClick(menu, segment.LEFT, pos=menu.actionGeometry(action).center())
        self.settle()


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    for place, (image, _) in enumerate(PHANTOMS):
        Image.fromarray(image).save(tmp_path / "scans" / f"{place}.png")
    return tmp_path / "scans"


@pytest.fixture
def start(make_napari_viewer, qtbot, bundled, plugin):
    def start(path=None):
        viewer = make_napari_viewer(show=True)
        shared_service(viewer)._load = lambda path, device: bundled
        _, review = viewer.window.add_plugin_dock_widget(plugin, "Review")
        if path:
            review.open(path)
        return User(viewer, review, qtbot)

    return start


def test_a_day_by_mouse_and_keys(start, scans, tmp_path, monkeypatch):
    folders = [scans, tmp_path / "out"]
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folders.pop(0)))
    user = start()
    user.press(user.review.begin)
    user.qtbot.waitUntil(lambda: user.mask.any(), timeout=60_000)
    assert dice(user.mask, PHANTOMS[0][1]) > 0.7
    user.key(Key.Key_A)

    assert user.file == "1.png" and dice(user.mask, PHANTOMS[1][1]) > 0.7
    proposed = user.mask.copy()
    user.drag((176, 300), (176, 500))
    assert user.mask[176, 355] == 1 and not proposed[176, 355]
    user.key(Key.Key_I)
    user.click((176, 175), segment.RIGHT)
    corrected = user.mask.copy()
    assert corrected[176, 355] == 1 and not corrected[176, 175]
    QTest.mouseClick(user.panel.local_text, segment.LEFT)
    user.type("angular, hypoechoic, ")
    user.key(Key.Key_Escape)
    assert user.file == "1.png"
    user.key(Key.Key_A)

    assert user.panel.local_text.text() == "" and user.panel.pointer.tool is segment.Tool.POINT
    proposed = user.mask.copy()
    user.key(Key.Key_Z, segment.CONTROL)
    assert_array_equal(user.mask, proposed)
    user.key(Key.Key_G)
    user.type("a <b>wrong</b> plane")
    user.key(Key.Key_Return)
    assert user.file == "3.png" and user.review.decisions.note.text() == ""
    user.key(Key.Key_N)
    assert "last case" in user.said
    user.key(Key.Key_Q)
    assert user.review.decisions.note.text() == "a <b>wrong</b> plane"

    assert [user.stored(place).state() for place in range(4)] == [
        "accepted",
        "corrected",
        "flagged",
        "no lesion",
    ]
    assert_array_equal(user.stored(1).labels(), corrected)
    assert user.review.top.done.text() == "3 of 4 done"
    user.review.tabs.setCurrentWidget(user.review.cases)
    cases = user.review.cases
    place = cases.table.visualRect(cases.model.index(1, 0)).center()
    QTest.mouseClick(cases.table.viewport(), segment.LEFT, pos=place)
    user.settle()
    assert_array_equal(user.mask, corrected)

    user.review.tabs.setCurrentWidget(user.review.study_page)
    user.pick(user.review.study_page.export, "PNG")
    rows = {row["file"]: row for row in table(tmp_path / "out" / "lesions.csv") if int(row["lesion"]) < 2}
    assert list(rows) == ["0.png", "1.png", "3.png"] and rows["1.png"]["descriptors"].startswith(
        "angular, hypo"
    )

    QTest.mouseClick(user.review.top.reader.lineEdit(), segment.LEFT)
    user.review.top.reader.lineEdit().selectAll()
    user.type("Wang")
    user.key(Key.Key_Return)
    user.key(Key.Key_A)
    assert (user.file, user.stored(0, "Wang").state()) == ("1.png", "accepted")
    assert not user.mask[176, 355]
    user.press(user.review.study_page.agreement)
    assert "1.000" in user.review.study_page.report.toPlainText()
    assert user.review.minimumSizeHint().height() < 600


def test_keys_at_awkward_moments_and_closing_the_panel(start, scans, plugin):
    user = start(scans)
    user.qtbot.waitUntil(lambda: user.mask.any(), timeout=60_000)
    QTest.mousePress(user.canvas, segment.LEFT, pos=user.at(FAR))
    user.key(Key.Key_A)
    user.key(Key.Key_W)
    QTest.mouseRelease(user.canvas, segment.LEFT, pos=user.at(FAR))
    assert user.file == "0.png" and "stroke" in user.said
    user.qtbot.waitUntil(lambda: user.stored(0).labels()[FAR] == 1)

    user.key(Key.Key_3)
    user.click((20, 20))
    user.key(Key.Key_W)
    assert user.file == "0.png"
    user.key(Key.Key_Escape)
    user.key(Key.Key_P)

    for repeat in (False, True, True):
        QApplication.sendEvent(
            user.canvas, QKeyEvent(QEvent.Type.KeyPress, Key.Key_A, segment.PLAIN, "a", repeat)
        )
        user.settle()
    QTest.keyRelease(user.canvas, Key.Key_A)
    assert user.file == "1.png"

    user.viewer.layers.remove_selected()
    assert len(user.viewer.layers) == 2
    user.viewer.window.add_plugin_dock_widget(plugin, "Segment")
    user.key(Key.Key_W)
    user.key(Key.Key_S)
    assert len(user.viewer.layers) == 2 and user.file == "2.png"

    QTest.mouseClick(user.canvas, segment.LEFT, pos=user.at(FAR))
    user.viewer.window.remove_dock_widget(user.review)
    assert user.stored(2).labels()[FAR] == 1
    assert not user.viewer.layers and not user.viewer.keymap


def test_clips_stills_and_colour_follow_each_other(start, scans):
    shutil.copy(examples.get_path("palette_color"), scans / "0a.dcm")
    clip = np.stack([np.roll(PHANTOMS[0][0], 2 * frame, axis=1) for frame in range(4)])
    tifffile.imwrite(scans / "0b.tif", clip, photometric="minisblack")
    user = start(scans)
    user.key(Key.Key_W)
    assert user.file == "0a.dcm" and user.viewer.layers[0].data.shape[:2] == user.mask.shape
    user.key(Key.Key_W)
    user.qtbot.waitUntil(lambda: user.mask[0].any(), timeout=60_000)
    assert (user.mask.shape, user.controller.frame) == (clip.shape, 0)
    user.key(Key.Key_T)
    user.key(Key.Key_Right)
    user.click(FAR)
    user.key(Key.Key_A, SHIFT)
    assert [state.reviewed for state in user.stored(2).states()] == [True, True, False, False]
    assert [user.stored(2).labels(frame)[FAR] for frame in range(4)] == [0, 1, 0, 0]
    assert user.file == "1.png" and user.viewer.dims.ndim == 2
    user.click(FAR)
    assert user.mask[FAR] and user.viewer.screenshot(flash=False)[..., 0].mean() > 20


def test_closing_the_window_saves_or_is_refused(qtbot, scans, plugin, bundled, own_window):
    import napari

    viewer = napari.Viewer()
    shared_service(viewer)._load = lambda path, device: bundled
    _, review = viewer.window.add_plugin_dock_widget(plugin, "Review")
    review.open(scans)
    user, window = User(viewer, review, qtbot), canvas_widget(viewer).window()
    try:
        with full_disk():
            QTest.mouseClick(user.canvas, segment.LEFT, pos=user.at(FAR))
            window.close()
            user.settle()
            assert window.isVisible() and "No space left" in user.said and review.decisions.retry.isVisible()
        QTest.mouseClick(user.canvas, segment.LEFT, pos=user.at((20, 20)))
        window.close()
        assert not window.isVisible() and review.study.session is None
        assert user.stored(0).labels()[FAR] and user.stored(0).labels()[20, 20]
    finally:
        viewer.close()
