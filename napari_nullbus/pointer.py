"""The mouse tools and keys. They are bound to the layers being worked on, and released with them."""

import math
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from napari.layers import Labels, Layer
from psygnal import Signal

from napari_nullbus.controller import SegmentController
from napari_nullbus.messages import Message
from nullbus_model.prompt import Point, pixel_at

CLICK_SLACK = 6
"""How many screen pixels the mouse may slip before a click becomes a drag."""


class Tool(Enum):
    """Each value is the instruction shown when the tool is taken up."""

    POINT = "Click to include, right-click to exclude, or drag a box. Hold Space to pan."
    SPLIT = "Drag a line right across the lesion."
    MERGE = "Click the lesion to merge into the selected one."
    RULER = "Drag a line along a known length, such as the depth scale."


class Pointer:
    """Turns mouse events into the controller's actions.

    A tool borrows the Labels layer's picker mode, which has a crosshair and does not pan. So choosing the
    brush puts the tool down, holding Space pans, and Ctrl+Z goes to the mask, all as napari users expect.

    Attributes:
        ruled: Emitted with the two ends of a line drawn with the ruler.
        drag: The start and the present end of a drag.
    """

    changed = Signal()
    ruled = Signal(object, object)

    def __init__(self, controller: SegmentController) -> None:
        self.drag: tuple[Point, Point] | None = None
        self._controller, self._layers = controller, controller.viewer.layers
        self._tool: Tool | None = None
        self._tool_before: Tool | None = None
        self._labels: Labels | None = None
        self._keyed: tuple[Layer, ...] = ()
        self._keys = {
            "S": _key(controller.segment),
            "I": _key(lambda: self.use(Tool.POINT)),
            "R": _key(controller.refit),
            "D": _key(controller.drop),
            "T": _key(controller.clip.carry),
        }
        controller.attached.connect(self._rebind)
        self._rebind()

    @property
    def tool(self) -> Tool | None:
        """The tool that a click would now use."""
        labels = self._labels
        in_hand = labels is not None and self._layers.selection.active is labels
        return self._tool if labels is not None and in_hand and labels.mode == "pick" else None

    def use(self, tool: Tool | None) -> None:
        """Take up a tool, or put it down. The click tool stays in hand from one image to the next."""
        if self._labels is None:
            return
        self._tool_before = Tool.POINT if self.tool is Tool.POINT and tool is not Tool.POINT else None
        self._tool = tool
        if tool is not None:
            self._controller.reveal()
            self._controller.say(Message(tool.value))
        self._labels.mode = "pan_zoom" if tool is None else "pick"
        self._mode_changed()

    def toggle(self, tool: Tool) -> None:
        """Take up a tool or, if it is in hand, go back to what was there before."""
        self.use(self._tool_before if self.tool is tool else tool)

    def merge(self) -> None:
        """With just two lesions there is nothing to ask; with more, ask which."""
        others = {lesion.label for lesion in self._controller.measurements()} - {self._controller.selected}
        if len(others) == 1:
            self._controller.merge(others.pop())
        else:
            self.toggle(Tool.MERGE)

    def _rebind(self) -> None:
        self._release()
        if (annotation := self._controller.annotation) is None:
            return
        self._labels, self._keyed = annotation.labels, (annotation.image, annotation.labels)
        for layer in self._keyed:
            for key, callback in self._keys.items():
                layer.bind_key(key, callback, overwrite=True)
        self._labels.events.mode.connect(self._mode_changed)
        self._layers.events.inserted.connect(self._resume, position="last")
        self._resume()

    def _resume(self, event: Any = None) -> None:
        """Take the tool up again, but only in a listed layer: napari's buttons miss an earlier change."""
        labels = self._labels
        assert labels is not None
        listed = labels in self._layers if event is None else event.value is labels
        if self._tool and listed and labels.mode == "pan_zoom":
            labels.mode = "pick"
        self._mode_changed()

    def _release(self) -> None:
        for layer in self._keyed:
            for key in [key for key, callback in layer.keymap.items() if callback in self._keys.values()]:
                del layer.keymap[key]
        if (labels := self._labels) is not None:
            labels.events.mode.disconnect(self._mode_changed)
            self._layers.events.inserted.disconnect(self._resume)
            self._tool = Tool.POINT if self._tool is Tool.POINT else None
            if self._dragged in labels.mouse_drag_callbacks:
                labels.mouse_drag_callbacks.remove(self._dragged)
                labels.mode = "pan_zoom"
        self._labels, self._keyed, self.drag = None, (), None

    def _mode_changed(self) -> None:
        assert self._labels is not None
        if self._labels.mode not in ("pick", "pan_zoom"):
            self._tool = None
        callbacks = [call for call in self._labels.mouse_drag_callbacks if call != self._dragged]
        if self._tool and self._labels.mode == "pick":
            callbacks = [
                *(call for call in callbacks if getattr(call, "__name__", "") != "pick"),
                self._dragged,
            ]
        self._labels.mouse_drag_callbacks[:] = callbacks
        self.changed.emit()

    def _dragged(self, _: Labels, event: Any) -> Iterator[None]:
        annotation, tool = self._controller.annotation, self._tool
        if annotation is None or tool is None or event.button not in (1, 2):
            return
        pressed_at, start = tuple(event.pos), annotation.stack.to_pixel(event.position)
        include = event.button == 1 and not any(key in event.modifiers for key in ("Control", "Meta"))
        while event.type != "mouse_release":
            yield
            moved = math.dist(pressed_at, event.pos) > CLICK_SLACK
            self.drag = (start, annotation.stack.to_pixel(event.position)) if moved and include else None
            self.changed.emit()
        drag, self.drag = self.drag, None
        if annotation is self._controller.annotation:  # else the image was changed under the mouse
            if drag:
                self._drawn(tool, *drag)
            elif annotation.stack.holds(start):
                self._clicked(tool, start, include)
        self.changed.emit()

    def _clicked(self, tool: Tool, point: Point, include: bool) -> None:
        annotation, frame = self._controller.annotation, self._controller.frame
        if tool is Tool.POINT:
            self._controller.click(point, include=include)
        elif tool is Tool.MERGE and annotation and frame is not None:
            self.use(self._tool_before)
            self._controller.merge(int(annotation.frame(frame)[pixel_at(point, annotation.stack.shape)]))

    def _drawn(self, tool: Tool, start: Point, end: Point) -> None:
        if tool is Tool.POINT:
            (top, bottom), (left, right) = (sorted(ends) for ends in zip(start, end, strict=True))
            # A pixel's centre is at its whole-number index, and a half-open box counts from its edge.
            self._controller.box(
                (top + 0.5, left + 0.5, max(bottom, top + 1) + 0.5, max(right, left + 1) + 0.5)
            )
        elif tool is Tool.SPLIT:
            self.use(self._tool_before)
            self._controller.split(start, end)
        elif tool is Tool.RULER:
            self.use(self._tool_before)
            self.ruled.emit(start, end)


def _key(action: Callable[[], None]) -> Callable[[Layer], None]:
    return lambda _layer: action()
