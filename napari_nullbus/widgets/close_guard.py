"""Masks that were never saved: a question before the window closes, and spare copies in case it dies."""

from napari.components import ViewerModel
from napari.utils.notifications import show_warning
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QMessageBox, QWidget

from napari_nullbus.review.home import Home
from napari_nullbus.spares import Spares
from napari_nullbus.unsaved import unsaved_masks

NAMES_SHOWN = 10
SPARE_DELAY_MS = 5000
NO_SPARE = "No spare copy of your masks could be written in {}: {}. Save them, or a crash would lose them."
_POLL_MS = 100


class CloseGuard(QObject):
    """It belongs to the window, since the masks outlast the panel."""

    def __init__(self, window: QWidget, viewer: ViewerModel) -> None:
        super().__init__(window)
        self._window, self._layers = window, viewer.layers
        self.spares = Spares(Home().unsaved)
        self._update = self.spares.update(())
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._copy)
        self._failing = False
        self._poll = QTimer(self)
        self._poll.timeout.connect(self._report)
        # The list passes on its layers' events, which include each stroke and each undo.
        self._layers.events.connect(self._touched)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Close:
            return False
        if not self._may_close():
            event.ignore()
            return True
        self._soon.stop()
        self._poll.stop()
        self.spares.update(()).result()
        return False

    def _touched(self, _: object) -> None:
        if not self._soon.isActive():
            self._soon.start(SPARE_DELAY_MS)

    def _copy(self) -> None:
        if self._update.done():
            self._update = self.spares.update(self._layers)
            self._poll.start(_POLL_MS)
        else:
            self._soon.start(SPARE_DELAY_MS)

    def _report(self) -> None:
        """Once for each spell of failures, since every edit tries again."""
        if self._update.done():
            self._poll.stop()
            if (cause := self._update.result()) and not self._failing:
                show_warning(NO_SPARE.format(self.spares.folder, cause.rstrip(".")))
            self._failing = bool(cause)

    def _may_close(self) -> bool:
        if not (names := [layer.name for layer in unsaved_masks(self._layers)]):
            return True
        listed = "\n".join([*names[:NAMES_SHOWN], *["…"] * (len(names) > NAMES_SHOWN)])
        box = QMessageBox(self._window)
        box.setWindowTitle("Unsaved masks")
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(f"These masks have changes that are not saved:\n\n{listed}")
        back = box.addButton("Go back and save", QMessageBox.ButtonRole.RejectRole)
        discard = box.addButton("Discard and close", QMessageBox.ButtonRole.DestructiveRole)
        box.setDefaultButton(back)
        box.exec()
        box.deleteLater()
        return box.clickedButton() is discard
