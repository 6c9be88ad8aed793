"""The controls that only a clip or a stack has."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QProgressBar, QSpinBox, QVBoxLayout, QWidget

from napari_nullbus.controller import SegmentController
from napari_nullbus.widgets.parts import button, row


class ClipRows(QWidget):
    def __init__(self, controller: SegmentController) -> None:
        super().__init__()
        self._controller = controller
        self.first, self.last = QSpinBox(), QSpinBox()
        for box in (self.first, self.last):
            box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
            box.setAlignment(Qt.AlignmentFlag.AlignCenter)
            box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
            box.setStyleSheet("min-width: 44px; max-width: 44px; padding: 1px 2px")
            box.valueChanged.connect(self._range_chosen)
        self.segment = button(
            "Segment these frames", "Find the lesions in each of these frames", controller.clip.segment_frames
        )
        self.back = button(
            "Carry back",
            "Carry the selected outline back to the first of these frames",
            lambda: controller.clip.carry(back=True),
        )
        self.carry = button(
            "Carry on (T)", "Carry the selected outline on to the last of these frames", controller.clip.carry
        )
        self.drop = button(
            "Drop in all", "Remove the selected lesion from all these frames", controller.clip.drop_in_frames
        )
        self.largest = button(
            "Largest", "Go to the selected lesion's largest section", controller.clip.show_largest
        )
        self.progress = QProgressBar()
        self.progress.setFormat("%v of %m frames")
        self.cancel = button("Cancel", "Stop, and keep the frames that are finished", controller.cancel)

        self._idle = row(self.back, self.carry, self.largest, self.drop)
        self._running = row(self.progress, self.cancel, stretch=self.progress)
        self._range = row(
            QLabel("Frames"), self.first, QLabel("to"), self.last, self.segment, stretch=self.segment
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for widget in (self._range, self._idle, self._running):
            layout.addWidget(widget)

    def refresh(self) -> None:
        annotation, run = self._controller.annotation, self._controller.clip.run
        count = annotation.stack.count if annotation else 1
        self.setVisible(count > 1)
        if {self.first.maximum(), self.last.maximum()} != {
            count - 1
        } or self._shown() != self._controller.clip.frames:
            for box, value in (
                (self.first, self._controller.clip.frames[0]),
                (self.last, self._controller.clip.frames[-1]),
            ):
                box.blockSignals(True)
                box.setMaximum(count - 1)
                box.setValue(value)
                box.blockSignals(False)
        self._range.setEnabled(run is None)
        self._idle.setVisible(run is None)
        self._running.setVisible(run is not None)
        if run:
            self.progress.setMaximum(len(run.frames))
            self.progress.setValue(run.done)

    def _shown(self) -> range:
        low, high = sorted((self.first.value(), self.last.value()))
        return range(low, high + 1)

    def _range_chosen(self) -> None:
        self._controller.clip.frames = self._shown()
