"""The Segment panel."""

from functools import partial
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QFormLayout,
    QLabel,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from napari_nullbus.calibration import Calibration
from napari_nullbus.chooser import LayerChooser
from napari_nullbus.controller import SegmentController
from napari_nullbus.pointer import Pointer, Tool
from napari_nullbus.service import ModelService
from napari_nullbus.widgets.calibration_rows import CalibrationRows
from napari_nullbus.widgets.clip_rows import ClipRows
from napari_nullbus.widgets.close_guard import CloseGuard
from napari_nullbus.widgets.layer_rows import LayerRows
from napari_nullbus.widgets.lesion_table import LesionTable
from napari_nullbus.widgets.marks import Marks
from napari_nullbus.widgets.model_row import ModelRow
from napari_nullbus.widgets.parts import button, row, text_label
from napari_nullbus.widgets.prompt_field import ENTER, PromptField
from napari_nullbus.widgets.save_button import SaveButton
from napari_nullbus.widgets.status import Status
from napari_nullbus.window import canvas_widget, guard_canvas, shared_service, unwrapped, when_warm
from nullbus_model.lexicon import vocabulary

DISCLAIMER = "For research, not diagnosis"
RECOVERED = (
    "Unsaved masks from a crash, or from another window, are in {}. Open each on its scan, save it, and "
    "delete the copy."
)
WIDTH = 360
MEASURE_DELAY_MS = 60
"""Measuring waits for this long a pause, so that it never slows the brush or a click."""
LATER_MS = 30
"""Long enough for the canvas to be redrawn first."""
MARK_DELAY_MS = 150
"""A click's mark waits this long to appear with its answer, as redrawing the canvas would hold that up."""


class _Ties:
    """A panel's hold on the viewer. Cutting it touches no widget, as Qt may have deleted them.

    `destroyed` must be given a method: PyQt calls a lambda even once the garbage collector has emptied it.
    """

    def __init__(
        self, links: list[tuple[Any, Any]], chooser: LayerChooser | None, controller: SegmentController
    ) -> None:
        self._links, self._chooser, self._controller = links, chooser, controller
        for event, callback in links:
            event.connect(callback)

    def cut(self) -> None:
        while self._links:
            event, callback = self._links.pop()
            event.disconnect(callback)
        if self._chooser:
            self._chooser.close()
        self._controller.detach()


class SegmentPanel(QWidget):
    """Prompts, tools and measurements for one image. It binds the keys S, I, R, D and T on its layers.

    Args:
        embedded: Leave out the choice of layers and the Save button. The host then calls
            `controller.attach` for each case, and `shut_down` when it closes.
        service: By default, the one that the viewer's panels share.

    Attributes:
        controller: Has the state, the actions and the signals.
        pointer: Has the mouse tool in hand.
    """

    def __init__(
        self, napari_viewer: ViewerModel, *, embedded: bool = False, service: ModelService | None = None
    ) -> None:
        super().__init__()
        viewer = unwrapped(napari_viewer)
        self._canvas = canvas_widget(viewer)
        guard_canvas(viewer)
        later = partial(QTimer.singleShot, LATER_MS)
        self.controller = SegmentController(viewer, service or shared_service(viewer), later=later)
        self.pointer = Pointer(self.controller)
        self.marks = Marks(self._canvas, self.controller, self.pointer)
        self._measured_frame: int | None = None
        self._refresh_soon, self._measure_soon = self._timer(0), self._timer(MEASURE_DELAY_MS)
        self._mark_soon = self._timer(MARK_DELAY_MS)
        self._make_widgets(embedded)
        self._lay_out(embedded)
        self._connect()
        self.controller.service.start()
        if self.layers:
            when_warm(self.controller.service, self.layers.chooser.start)
            window = self._canvas.window()
            spares = (window.findChild(CloseGuard) or CloseGuard(window, viewer)).spares
            if spares.of_others():
                self._form.insertRow(0, text_label(RECOVERED.format(spares.folder), wrap=True))
        self._refresh()
        self._measure()

    def shut_down(self) -> None:
        """Let go of the viewer. The layers stay, with the finished frames of any run."""
        self._ties.cut()
        self._refresh_soon.stop()
        self._measure_soon.stop()
        self.marks.hide()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, super().sizeHint().height())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:  # how napari closes a panel
            self.shut_down()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Keep the keys that a number box leaves unused from becoming napari's shortcuts."""
        if not isinstance(box := self.focusWidget(), QAbstractSpinBox) or not box.hasFocus():
            super().keyPressEvent(event)
        elif event.key() in (*ENTER, Qt.Key.Key_Escape):
            self._canvas.setFocus()
            if box is self.calibration.length:
                self.calibration.accept() if event.key() in ENTER else self.calibration.ask_length()

    def _timer(self, interval_ms: int) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.setInterval(interval_ms)
        return timer

    def _make_widgets(self, embedded: bool) -> None:
        controller, pointer = self.controller, self.pointer
        self._form = QFormLayout()
        self.layers = None if embedded else LayerRows(self._form, controller)
        self.global_text = PromptField(vocabulary("global"), "small, upper left")
        self.local_text = PromptField(vocabulary("local"), "oval, hypoechoic")
        self._local_title = QLabel()
        self.segment = button(
            "Segment (S)", "Find the lesions in this frame; your corrections stay", controller.segment
        )
        self.segment.setStyleSheet("font-weight: bold")
        self.tools = {
            Tool.POINT: button(
                "Click or box (I)", Tool.POINT.value, lambda: pointer.toggle(Tool.POINT), checkable=True
            ),
            Tool.SPLIT: button(
                "Split",
                "Cut a lesion in two along a line",
                lambda: pointer.toggle(Tool.SPLIT),
                checkable=True,
            ),
            Tool.MERGE: button(
                "Merge", "Join another lesion to the selected one", pointer.merge, checkable=True
            ),
        }
        self.new = button("New", "Start another lesion (M)", controller.new_lesion)
        self.refit = button(
            "Refit", "Fit the selected lesion, even a roughly painted one, to the image (R)", controller.refit
        )
        self.drop = button("Drop", "Remove the selected lesion from this frame (D)", controller.drop)
        self.fill = button("Fill", "Fill the selected lesion's holes", controller.fill)
        self.threshold = QSlider(Qt.Orientation.Horizontal)
        self.threshold.setRange(5, 95)
        self.threshold.setValue(round(100 * controller.threshold))
        self.threshold.setTracking(False)
        self.threshold.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.threshold.setToolTip("Lower draws a wider outline")
        self._threshold_figure = QLabel()
        self.status = Status(lines=2 if embedded else 3)
        self.clip = ClipRows(controller)
        self.table = LesionTable()
        self.calibration = CalibrationRows(controller, pointer)
        self.save = None if embedded else SaveButton(controller)
        self.model = ModelRow(controller.service)

    def _lay_out(self, embedded: bool) -> None:
        self._form.setSpacing(4)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.addRow("Scan prompt", self.global_text)
        self._form.addRow(self._local_title, self.local_text)
        self._needing_image = [
            row(self.segment, self.tools[Tool.POINT]),
            row(QLabel("Threshold"), self.threshold, self._threshold_figure, stretch=self.threshold),
            self.clip,
            self.status,
            self.table,
            row(self.new, self.refit, self.drop, self.tools[Tool.SPLIT], self.tools[Tool.MERGE], self.fill),
            self.calibration,
            *([self.save] if self.save else []),
        ]
        disclaimer = text_label(DISCLAIMER)
        disclaimer.setAlignment(Qt.AlignmentFlag.AlignCenter)
        disclaimer.setStyleSheet("font-style: italic")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(*[0 if embedded else 6] * 4)
        layout.setSpacing(3 if embedded else 5)
        layout.addLayout(self._form)
        for widget in (*self._needing_image, self.model, disclaimer):
            layout.addWidget(widget, int(widget is self.table))
        self._needing_image.remove(self.status)
        self.setMinimumWidth(WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def _connect(self) -> None:
        controller, viewer = self.controller, self.controller.viewer
        self._refresh_soon.timeout.connect(self._refresh)
        self._mark_soon.timeout.connect(self._repaint_marks)
        self._measure_soon.timeout.connect(self._measure)
        self.global_text.textEdited.connect(lambda text: controller.set_global_text(text))
        self.local_text.textEdited.connect(lambda text: controller.set_descriptor(controller.selected, text))
        for field in (self.global_text, self.local_text):
            field.submitted.connect(lambda: controller.segment())
            field.left.connect(self._focus_canvas)
        self.threshold.sliderMoved.connect(self._preview_threshold)
        self.threshold.sliderReleased.connect(self._end_preview)
        self.threshold.valueChanged.connect(lambda percent: controller.set_threshold(percent / 100))
        self.table.chosen.connect(lambda number: controller.select(number))
        self.calibration.changed.connect(self._schedule_measure)
        for control in self.findChildren(QAbstractButton):
            control.pressed.connect(self._focus_canvas)

        links = [
            (controller.changed, self._schedule_refresh),
            (controller.service.changed, self._schedule_refresh),
            (self.pointer.changed, self._schedule_refresh),
            (viewer.layers.selection.events.active, self._schedule_refresh),
            (controller.attached, self._attached),
            (controller.labels_changed, self._schedule_measure),
            (controller.calibration_changed, self._schedule_measure),
            (self.pointer.ruled, self.calibration.ask_length),
            (viewer.scene.camera.events, self._repaint_marks),
            *([(self.layers.chooser.changed, self._schedule_refresh)] if self.layers else []),
        ]
        self._ties = _Ties(links, self.layers.chooser if self.layers else None, controller)
        self.destroyed.connect(self._ties.cut)
        self.destroyed.connect(self.marks.deleteLater)

    def _focus_canvas(self) -> None:
        self._canvas.setFocus()

    def _schedule_refresh(self, *_: object) -> None:
        self._refresh_soon.start()

    def _schedule_measure(self, *_: object) -> None:
        self._measure_soon.start()

    def _repaint_marks(self, *_: object) -> None:
        self.marks.update()

    def _attached(self) -> None:
        """Show nothing of the last image, not even for a moment."""
        self.marks.lesions = ()
        self.table.show_lesions((), None)
        self.calibration.ask_length()
        if self.controller.annotation:  # Between two cases, greying every widget out would only cost time.
            self._refresh()

    def _preview_threshold(self, percent: int) -> None:
        self._threshold_figure.setText(f"{percent / 100:.2f}")
        self.marks.show_preview(self.controller.preview(percent / 100))

    def _end_preview(self) -> None:
        self.marks.show_preview(None)

    def _refresh(self) -> None:
        controller, notes = self.controller, self.controller.notes
        if self.layers:
            self.layers.refresh()
        attached = controller.annotation is not None
        for widget in (*self._needing_image, self.global_text):
            widget.setEnabled(attached)
        self.global_text.show_text(notes.global_text)
        self.local_text.show_text(notes.descriptors.get(controller.selected, ""))
        self.local_text.setEnabled(controller.selected != 0)
        self._local_title.setText(f"Lesion {controller.selected or '-'} prompt")
        self._threshold_figure.setText(f"{self.threshold.sliderPosition() / 100:.2f}")
        for tool, control in self.tools.items():
            control.setChecked(self.pointer.tool is tool)
        self.status.show_message(controller.status)
        self.table.show_selected(controller.selected)
        for part in (self.clip, self.calibration, self.model):
            part.refresh()
        if controller.frame != self._measured_frame:
            self.marks.lesions = ()
        self.marks.ruler = self.calibration.line
        if controller.busy and not self.pointer.drag:
            self._mark_soon.start()
        else:
            self._mark_soon.stop()
            self.marks.update()

    def _measure(self) -> None:
        controller, annotation = self.controller, self.controller.annotation
        lesions = controller.measurements()
        self._measured_frame = controller.frame
        self.table.show_lesions(lesions, annotation.labels if annotation else None)
        self.calibration.show_calibration(annotation.calibration if annotation else Calibration())
        self.marks.lesions = lesions if self.calibration.calipers.isChecked() else ()
        controller.prepare()
        self._refresh()
