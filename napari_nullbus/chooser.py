"""Which image and mask the stand-alone panel works on: it follows the layer list."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image, Labels, Layer
from psygnal import Signal

from napari_nullbus.annotation import can_hold
from napari_nullbus.controller import SegmentController
from napari_nullbus.layers import REVIEW_KEY, image_of, new_labels
from napari_nullbus.messages import Message
from napari_nullbus.stack import Stack
from nullbus_model.edits.authorship import Authorship
from nullbus_model.errors import NullbusError


class LayerChooser:
    """Keeps a controller attached to the selected image, and remembers each image's mask.

    An image's first mask stays out of the layer list until it is used, so browsing adds no layers.
    """

    changed = Signal()

    def __init__(self, controller: SegmentController) -> None:
        self._controller, self._layers = controller, controller.viewer.layers
        self._masks: WeakKeyDictionary[Image, Labels] = WeakKeyDictionary()
        self._authorship: WeakKeyDictionary[Labels, dict[int, Authorship]] = WeakKeyDictionary()
        self._links: list[tuple[Any, Any]] = [
            (self._layers.selection.events.active, self._follow),
            (self._layers.events.removed, self._removed),
            (self._layers.events.inserted, self._list_changed),
            (self._layers.events.renamed, self._list_changed),
            (controller.pixels_replaced, self._pixels_replaced),
        ]
        self._started = False
        controller.image_needed.connect(self.start)  # A script does not wait for the panel to be ready.

    def start(self) -> None:
        """Begin to follow the layer list, unless that is under way or `close` has been called."""
        if self._started or not self._links:
            return
        self._started = True
        for event, callback in self._links:
            event.connect(callback)
        self._follow()

    def close(self) -> None:
        for event, callback in self._links:
            event.disconnect(callback)
        self._links = []

    @property
    def image(self) -> Image | None:
        return self._controller.annotation.image if self._controller.annotation else None

    def images(self) -> list[Image]:
        """Top first, as in the layer list."""
        return [layer for layer in self._ours() if isinstance(layer, Image)]

    def masks(self) -> list[Labels]:
        """The Labels layers that could be the image's mask. Another image's mask is not among them."""
        if (image := self.image) is None:
            return []
        return [layer for layer in self._ours() if self._may_have(image, layer)]

    def choose(self, image: Image, labels: Labels | None = None, *, new: bool = False) -> None:
        """Work on an image, with the given mask, a `new` one, or else the one that it had."""
        earlier = self.image
        try:
            stack = Stack(image)
            if labels is None and not new:
                labels = self._mask_of(image)
            if labels is None:
                labels = new_labels(image)
            self._masks[image] = labels
            self._controller.attach(image, labels, authorship=self._authorship.setdefault(labels, {}))
        except NullbusError as error:
            self._controller.detach()
            self._controller.say(Message(str(error), warning=True))
        else:
            self._uncover(image, labels)
            if len(self.images()) > 1 and not _same_place(image, earlier):
                stack.fit(self._controller.viewer)
        self.changed.emit()

    def _ours(self) -> list[Layer]:
        return [layer for layer in reversed(self._layers) if REVIEW_KEY not in layer.metadata]

    def _mask_of(self, image: Image) -> Labels | None:
        known = self._masks.get(image)
        if known is not None and can_hold(known, image):
            return known
        return next((layer for layer in self._ours() if self._was_made_for(image, layer)), None)

    def _was_made_for(self, image: Image, layer: object) -> bool:
        return isinstance(layer, Labels) and image_of(layer) is image and can_hold(layer, image)

    def _may_have(self, image: Image, layer: object) -> bool:
        if not isinstance(layer, Labels) or not can_hold(layer, image):
            return False
        return image_of(layer) is image or image_of(layer) not in self.images()

    def _uncover(self, image: Image, labels: Labels) -> None:
        """Hide whatever would pass for this image or its mask: other opaque images, and others' masks."""
        for layer in self._ours():
            other_scan = isinstance(layer, Image) and _is_opaque(layer) and _is_opaque(image)
            other_mask = isinstance(layer, Labels) and image_of(layer) not in (None, image)
            if layer is image or layer is labels:
                layer.visible = True
            elif other_scan or other_mask:
                layer.visible = False

    def _follow(self) -> None:
        active, annotation = self._layers.selection.active, self._controller.annotation
        if active not in self._layers:
            active = None
        if annotation and active in (annotation.image, annotation.labels):
            return
        if active is not None and REVIEW_KEY in active.metadata:
            self._controller.detach()
            self._controller.say(Message("The Review panel is using this image. Correct it there."))
        elif isinstance(active, Image):
            self.choose(active)
        elif isinstance(active, Labels) and (owner := image_of(active)) in self.images():
            self.choose(owner, active)
        elif annotation is None and self.images():
            self.choose(self.images()[0])

    def _removed(self, event: Any) -> None:
        for image, labels in list(self._masks.items()):
            if event.value in (image, labels):
                del self._masks[image]
        annotation = self._controller.annotation
        if annotation and event.value in (annotation.image, annotation.labels):
            self._controller.detach()
        self._follow()
        self.changed.emit()

    def _pixels_replaced(self, image: Image, replaced: Image | Labels) -> None:
        """An image with new pixels gets a new mask: the old one may be another patient's."""
        self._authorship.pop(replaced, None)
        if replaced is image and (old := self._masks.get(image)) is not None:
            old.visible = False
        self.choose(image, new=replaced is image)

    def _list_changed(self) -> None:
        self.changed.emit()


def _is_opaque(image: Image) -> bool:
    """Channels that are blended together are not."""
    return bool(image.opacity == 1 and image.blending.startswith(("translucent", "opaque")))


def _same_place(image: Image, other: Image | None) -> bool:
    return other is not None and np.array_equal(image.extent.world[:, -2:], other.extent.world[:, -2:])
