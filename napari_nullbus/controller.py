"""Everything that the Segment panel does, with no widgets: it runs on a bare `ViewerModel`.

Example:
    >>> controller = SegmentController(viewer, ModelService())  # doctest: +SKIP
    >>> controller.attach(image, new_labels(image))  # doctest: +SKIP
    >>> controller.click((180, 300))  # doctest: +SKIP
    >>> controller.service.wait()  # doctest: +SKIP
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from napari.components import ViewerModel
from napari.layers import Image, Labels
from psygnal import Signal

from napari_nullbus.annotation import Annotation, Notes
from napari_nullbus.calibration import Spacing, spacing_from_line
from napari_nullbus.clip_actions import ClipActions
from napari_nullbus.frame_actions import FrameActions
from napari_nullbus.messages import Message, about_answer, action
from napari_nullbus.requests import Request, Requests
from napari_nullbus.service import ModelService
from napari_nullbus.warming import Later, add_labels
from nullbus_model.edits import lesions
from nullbus_model.edits.authorship import Authorship
from nullbus_model.edits.change import Change, EditError, Frame, Mask, check_number
from nullbus_model.edits.hints import Hints
from nullbus_model.errors import NullbusError
from nullbus_model.measurement import Lesion
from nullbus_model.prompt import Box, Point, Prompt
from nullbus_model.segmentation import Segmentation

if TYPE_CHECKING:
    from nullbus_model.checkpoint import ModelInfo


class SegmentController:
    """Segments and edits one image at a time. Points and boxes are in pixels of the frame on screen.

    Attributes:
        attached: Another image, or none, is being worked on.
        changed: Anything that a panel shows may have changed.
        labels_changed: The mask may have changed, by the model, the brush or undo. Compare to be sure.
        descriptors_changed: A lesion's description has changed.
        calibration_changed: `hand_spacing_mm` has changed.
        annotation: The image, its Labels layer and its notes; None while detached.
        last_prompts: For each frame of this image, the last prompt whose answer was drawn.
        last_models: For each of those frames, the model that answered, which may since have been changed.
        pixels_replaced: The image's or the mask's `data` was assigned, so the controller has detached. It is
            emitted with the image and with the layer concerned.
        image_needed: An action has begun with no image. This is the last moment to attach one.
        clip: The actions on a range of frames.
    """

    attached = Signal()
    changed = Signal()
    labels_changed = Signal()
    descriptors_changed = Signal()
    calibration_changed = Signal()
    pixels_replaced = Signal(object, object)
    image_needed = Signal()

    def __init__(self, viewer: ViewerModel, service: ModelService, *, later: Later | None = None) -> None:
        self.viewer, self.service, self._later = viewer, service, later or service.post
        self.annotation: Annotation | None = None
        self.threshold = 0.5
        self.message = Message()
        self.last_prompts: dict[int, Prompt] = {}
        self.last_models: dict[int, ModelInfo | None] = {}
        self.clip = ClipActions(self)
        self._load_failure: Message | None = None
        self._requests: Requests | None = None
        self._actions: FrameActions | None = None
        self._links: list[tuple[Any, Callable[..., None]]] = []
        service.changed.connect(self._service_changed)

    # Which image

    def attach(
        self,
        image: Image,
        labels: Labels,
        *,
        proposed: Collection[int] = (),
        answers: Mapping[int, Segmentation] | None = None,
        notes: Notes | None = None,
        authorship: dict[int, Authorship] | None = None,
    ) -> None:
        """Work on this image and mask. The prompts, clicks and pending answers of the last are dropped.

        Args:
            labels: From `layers.new_labels`. It is added to the viewer on first use if it is not there.
            proposed: The frames whose labels are the model's, which Segment and the threshold may replace.
                Lesions in any other frame are a person's, and stay until they are clicked on.
            answers: The result behind a proposed frame, so that the threshold moves without a rerun.
            notes: The prompts, descriptors and hand calibration to start from. No signal fires for them.
            authorship: Where to record who drew what. Pass the same one when coming back to this mask.
        """
        self._release()
        if notes is not None:
            notes.store_in(labels)
        annotation = self.annotation = Annotation(
            image, labels, self.viewer.dims, proposed=proposed, authorship=authorship
        )
        self._requests = Requests(annotation, self.service, changed=self.changed.emit, failed=self._failed)
        self._actions = FrameActions(annotation, self._answered, answers or {})
        self.clip.cover(annotation.stack.count, self._requests)
        self._links = [
            (annotation.edited, self._edited),
            (labels.events.selected_label, self._edited),
            (labels.events.data, self._data_replaced),
            (image.events.data, self._data_replaced),
            (self.viewer.layers.events.removed, self._layer_removed),
        ]
        for event, callback in self._links:
            event.connect(callback)
        if annotation.scan and annotation.scan.notices:
            self.message = Message(" ".join(annotation.scan.notices), warning=True)
        self.attached.emit()
        self.changed.emit()

    def detach(self) -> None:
        """Let go of the layers, which stay as they are. Call it when the panel closes."""
        self._release()
        self.attached.emit()
        self.changed.emit()

    def cancel(self) -> None:
        """Drop pending answers. A run keeps its finished frames, so call this before saving and moving on."""
        if self._requests:
            self._requests.cancel()
        if self.clip.run:
            self.say(Message(f"Cancelled. {self.clip.finish()}"))
        self.changed.emit()

    def reveal(self) -> None:
        """Show the mask and make it napari's active layer, so that the brush and Ctrl+Z reach it."""
        labels = self.open_annotation.labels
        if labels not in self.viewer.layers:
            add_labels(self.viewer, labels, self._later)
        if not labels.visible:
            labels.visible = True
        if self.viewer.layers.selection.active is not labels:
            self.viewer.layers.selection.active = labels

    def prepare(self) -> None:
        """Get the model ready for the frame on screen."""
        if self._requests and self.frame is not None:
            self._requests.prepare(self.frame)

    # What there is to show

    @property
    def busy(self) -> bool:
        return bool(self._requests and self._requests.busy)

    @property
    def status(self) -> Message:
        """The last message, unless there is something more pressing to say, or nothing has been said."""
        if self.service.loading and self.busy:
            return Message("Waiting for the model to load…")
        if self.service.error and self.service.info is None:
            return Message(self.service.error, warning=True)
        if self.message.text:
            return self.message
        if self.annotation is None:
            return Message("Open an image, or try File > Open Sample > Simulated speckle phantom.")
        return Message("Press Segment, or use Click or box.")

    @property
    def frame(self) -> int | None:
        """The frame on screen, if there is one."""
        return self.annotation.stack.frame_shown(self.viewer.dims) if self.annotation else None

    @property
    def selected(self) -> int:
        """The selected lesion, which is napari's selected label. It may have no pixels yet."""
        return int(self.annotation.labels.selected_label) if self.annotation else 0

    @property
    def notes(self) -> Notes:
        return self.annotation.notes if self.annotation else Notes()

    @property
    def descriptors(self) -> dict[int, str]:
        """Each lesion's description, by number. One whose lesion was dropped stays, in case of an undo."""
        return dict(self.notes.descriptors)

    @property
    def hand_spacing_mm(self) -> Spacing | None:
        return self.notes.spacing_mm

    def hints(self) -> Hints:
        """The clicks and box of the selected lesion, those still being answered included."""
        frame, request = self.frame, self._requests.current if self._requests else None
        if request and request.frame == frame and not self.clip.run:
            return Hints(request.prompt.box, tuple(request.prompt.include), tuple(request.prompt.exclude))
        return Hints() if frame is None else self.open_annotation.standing_hints(frame, self.selected)

    def measurements(self) -> list[Lesion]:
        """The lesions of the frame on screen, as they are now."""
        frame = self.frame
        return (
            []
            if frame is None
            else self.open_annotation.calibration.measure(self.open_annotation.frame(frame))
        )

    def preview(self, threshold: float) -> Mask | None:
        """What the last answer covers at another threshold."""
        return self._actions.preview(self.frame, threshold) if self._actions else None

    def say(self, message: Message) -> None:
        self.message = message
        self.changed.emit()

    # Prompts and calibration

    def set_global_text(self, text: str) -> None:
        self.notes.global_text = text
        self.changed.emit()

    def set_descriptor(self, number: int, text: str) -> None:
        """Describe a lesion. The text is its local prompt, and is saved with it."""
        if number and text != self.notes.descriptors.get(number, ""):
            self.notes.descriptors[number] = text
            if not text:
                del self.notes.descriptors[number]
            self.descriptors_changed.emit()
            self.changed.emit()

    def set_hand_spacing(self, spacing_mm: Spacing | None) -> None:
        """Measure with this (row, column) pixel size; None goes back to the file's or the layer's."""
        if spacing_mm != self.notes.spacing_mm:
            self.notes.spacing_mm = spacing_mm
            self.calibration_changed.emit()
            self.changed.emit()

    @action
    def calibrate(self, start: Point, end: Point, length_mm: float) -> None:
        self.set_hand_spacing(
            spacing_from_line(start, end, length_mm, self.open_annotation.stack.pixel_sides())
        )
        self.say(Message(f"Calibrated by a line of {length_mm:g} mm."))

    # The model, on the frame on screen

    @action
    def segment(self) -> None:
        """Find every lesion. Those that a person has drawn or corrected stay as they are."""
        self._ask(lambda actions, frame: actions.find(frame, self.threshold))

    @action
    def click(self, point: Point, *, include: bool = True) -> None:
        """Take a point into the nearest lesion, or out of it. A click far from any starts another."""
        self._ask(lambda actions, frame: actions.click(frame, point, self.threshold, include=include))

    @action
    def box(self, box: Box) -> None:
        """Outline the lesion in a box, in place of any that the box was drawn round."""
        height, width = self.open_annotation.stack.shape
        inside = max(box[0], 0), max(box[1], 0), min(box[2], height), min(box[3], width)
        if inside[0] >= inside[2] or inside[1] >= inside[3]:
            raise EditError("That box is outside the image.")
        self._ask(lambda actions, frame: actions.box(frame, inside, self.threshold))

    @action
    def refit(self) -> None:
        """Fit the selected lesion's whole outline to the image, painted parts too."""
        self._ask(lambda actions, frame: actions.refit(frame, self.threshold))

    @action
    def set_threshold(self, threshold: float) -> None:
        """Redraw the last answer at this threshold, and use it from now on."""
        self.threshold = threshold
        if self.frame is not None and not self.clip.run and self.open_annotation.labels in self.viewer.layers:
            self._ask(lambda actions, frame: actions.rethreshold(frame, threshold))
        self.changed.emit()

    # Whole lesions

    def select(self, number: int) -> None:
        self.reveal()
        self.open_annotation.labels.selected_label = check_number(number, self.open_annotation.frame(0))

    @action
    def new_lesion(self) -> None:
        self.select(next(self.open_annotation.fresh_numbers()))
        self.say(Message(f"Click, box or paint lesion {self.selected}."))

    @action
    def drop(self) -> None:
        frame = self.ready()
        assert self._actions
        self._actions.drop(frame)
        self.say(Message(f"Dropped lesion {self.selected}. Ctrl+Z brings it back."))

    @action
    def fill(self) -> None:
        self._edit(lambda labels: lesions.fill(labels, self.selected), f"Filled lesion {self.selected}.")

    @action
    def merge(self, other: int) -> None:
        """Make another lesion part of the selected one."""
        said = f"Merged lesion {other} into {self.selected}."
        self._edit(lambda labels: lesions.merge(labels, self.selected, other), said)

    @action
    def split(self, start: Point, end: Point) -> None:
        fresh = self.open_annotation.fresh_numbers()
        said = "Split. The larger piece keeps its number."
        self._edit(lambda labels: lesions.split(labels, self.selected, start, end, fresh), said)

    # What each action starts from

    @property
    def open_annotation(self) -> Annotation:
        if self.annotation is None:
            self.image_needed.emit()
        if self.annotation is None:
            raise EditError("Open an image first.")
        return self.annotation

    def ready(self) -> int:
        """The frame to act on, with its mask on screen."""
        if self.clip.run:
            raise EditError("Frames are still being segmented. Wait, or cancel.")
        frame = self.open_annotation.stack.frame_shown(self.viewer.dims)
        if frame is None:
            raise EditError("No frame of this image is on screen. Go back to the 2D view of its frames.")
        self.reveal()
        return frame

    # Behind the scenes

    def _ask(self, make: Callable[[FrameActions, int], Request | None]) -> None:
        frame = self.ready()
        assert self._requests and self._actions
        self._requests.add(partial(make, self._actions, frame))

    def _answered(self, frame: int, outcome: str, prompt: Prompt, result: Segmentation) -> None:
        self.last_prompts[frame], self.last_models[frame] = prompt, self.service.info
        self.say(about_answer(outcome, prompt, result))

    def _edit(self, edit: Callable[[Frame], Frame], said: str) -> None:
        frame = self.ready()
        current = self.open_annotation.frame(frame)
        self.open_annotation.write({frame: Change.between(current, edit(current))}, by_hand=True)
        self.say(Message(said))

    def _failed(self, error: Exception) -> None:
        expected = isinstance(error, NullbusError)
        cause = str(error) if expected else f"That failed with an unexpected {type(error).__name__}."
        self.say(Message(f"{cause} {self.clip.finish()}".strip(), warning=True))
        if not expected:
            raise error

    def _service_changed(self) -> None:
        if self.service.error:
            self._load_failure = Message(self.service.error, warning=True)
            self.say(self._load_failure)
        elif self.message is self._load_failure:
            self.say(Message())

    def _edited(self) -> None:
        self.labels_changed.emit()
        self.changed.emit()

    def _layer_removed(self, event: Any) -> None:
        if self.annotation and event.value in (self.annotation.image, self.annotation.labels):
            self.detach()

    def _data_replaced(self, event: Any) -> None:
        """New pixels in an old layer may be another patient's, so nothing pending may land."""
        image, self.clip.run = self.open_annotation.image, None
        self.detach()
        self.pixels_replaced.emit(image, event.source)

    def _release(self) -> None:
        self.cancel()
        for event, callback in self._links:
            event.disconnect(callback)
        if self.annotation:
            self.annotation.close()
        self.annotation = self._requests = self._actions = None
        self._links, self.message = [], Message()
        self.clip.cover(1, None)
        self.last_prompts, self.last_models = {}, {}
