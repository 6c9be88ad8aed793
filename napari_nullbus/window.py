"""What the panels need from the window round a viewer."""

import sys
from collections.abc import Callable
from threading import Thread
from typing import Any, TypeVar

from napari.components import ViewerModel
from qtpy.QtCore import QObject, Qt, Signal
from qtpy.QtWidgets import QWidget

from napari_nullbus.service import ModelService
from napari_nullbus.warming import LABELS_IMPORTS, warm_up

T = TypeVar("T")


def unwrapped(thing: T) -> T:
    """A viewer or layer without napari's plugin proxy, which is slow and makes `is` comparisons fail."""
    return getattr(thing, "__wrapped__", thing)


def canvas_widget(viewer: ViewerModel) -> QWidget:
    """The widget that the layers are drawn in. napari has no public name for it."""
    canvas: QWidget = unwrapped(viewer).window._qt_viewer.canvas.native
    return canvas


def guard_canvas(viewer: ViewerModel) -> None:
    """Keep this viewer from crashing after a layer is removed. Calling it again does nothing."""
    if not (canvas := canvas_widget(viewer)).findChild(CanvasGuard):
        unwrapped(viewer).layers.events.removing.connect(CanvasGuard(canvas).make_current)


def shared_service(viewer: ViewerModel) -> ModelService:
    """This viewer's model service. It is made on first use and closes with the window."""
    window = canvas_widget(viewer).window()
    return (window.findChild(ServiceOwner) or ServiceOwner(window)).service


def when_warm(service: ModelService, callback: Callable[[], object]) -> None:
    """Call back once making a Labels layer will not stall the window, as the first one would."""

    def work() -> None:
        try:
            warm_up()
        finally:
            service.post(callback)

    if all(module in sys.modules for module in LABELS_IMPORTS):
        callback()
    else:
        Thread(target=work, name="nullbus-imports", daemon=True).start()


class CanvasGuard(QObject):
    """napari 0.10 frees a removed layer's graphics in whichever OpenGL context is current. After a redraw
    that is the window's and not the canvas's, and a later layer then brings the process down."""

    def make_current(self) -> None:
        canvas: Any = self.parent()
        canvas.makeCurrent()


class ServiceOwner(QObject):
    """Ties a service's life to a window's, and delivers its answers through the event loop."""

    _woken = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        service = self.service = ModelService(wake=self._woken.emit)
        self._woken.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        window.destroyed.connect(service.close)

    def _deliver(self) -> None:
        self.service.deliver_one()
