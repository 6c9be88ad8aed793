"""The two layers that every case is shown in.

napari takes most of a second to add and remove a pair of layers, and some 50 ms to give them new pixels. So
the layers stay, which also keeps the brush and the display settings. Their undo history must not.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels

from napari_nullbus.layers import REVIEW_KEY, SCAN_KEY, new_labels
from napari_nullbus.review.sheet import Sheet
from napari_nullbus.stack import Stack
from napari_nullbus.warming import Later, add_labels
from nullbus_model.edits.change import numbers_in

_LOOK = ("gamma", "colormap", "interpolation2d", "opacity")
_BRUSH = ("mode", "brush_size", "contour", "opacity", "contiguous", "preserve_labels")


class Stage:
    def __init__(self, viewer: ViewerModel, later: Later) -> None:
        self._viewer, self._later = viewer, later
        self._image: Image | None = None
        self._labels: Labels | None = None
        self._look: dict[str, Any] = {}
        self._brush: dict[str, Any] = {"mode": "paint"}

    @property
    def layers(self) -> tuple[Image | Labels, ...]:
        return tuple(layer for layer in (self._image, self._labels) if layer is not None)

    @property
    def intact(self) -> bool:
        return self._labels is not None and all(layer in self._viewer.layers for layer in self.layers)

    @property
    def drawing(self) -> bool:
        """Whether a stroke or a polygon is under way, which would go on into whatever is shown next."""
        if not self.intact:
            return False
        labels: Any = self._labels  # napari has no public name for either.
        return bool(
            labels._block_history or (labels.mode == "polygon" and labels._overlays["polygon"].points)
        )

    def show(self, sheet: Sheet, frame: int) -> tuple[Image, Labels]:
        data, options, _ = sheet.image_data
        while self.add_one():
            pass
        image, labels = self._image, self._labels
        assert image is not None and labels is not None
        if image.metadata.get(SCAN_KEY) is None:
            for layer, settings in ((image, self._look), (labels, self._brush)):
                for name, value in settings.items():
                    setattr(layer, name, value)
        was_8_bit = image.dtype == np.uint8
        _forget_edits(labels)
        with _unsliced(image, labels):
            image.rgb = options["rgb"]
            _refill({image: data, labels: sheet.pixels if len(sheet.frames) > 1 else sheet.pixels[0]})
            image.metadata[SCAN_KEY], image.name = sheet.scan, options["name"]
            self._place(options)
            dims = self._viewer.dims
            dims.ndisplay, dims.order = 2, tuple(range(dims.ndim))
            Stack(image).show(dims, frame)
        if not image.visible:
            image.visible = True
        if image.dtype != np.uint8 or not was_8_bit:
            image.reset_contrast_limits_range()
            image.reset_contrast_limits()
        labels.selected_label = next(iter(numbers_in(sheet.pixels[frame])), 1)
        self._viewer.fit_to_view(layers=[image] if len(self._viewer.layers) > 2 else None)  # None is quicker.
        return image, labels

    def clear(self) -> None:
        """Remove the layers. The next ones get their settings."""
        image, labels = self._image, self._labels
        if image is not None and labels is not None and SCAN_KEY in image.metadata:
            limits = ("contrast_limits",) if image.dtype == np.uint8 else ()
            self._look = {name: getattr(image, name) for name in (*_LOOK, *limits)}
            self._brush = {name: getattr(labels, name) for name in _BRUSH}
        layers, self._image, self._labels = self.layers, None, None
        for layer in reversed(layers):
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def abandon(self) -> None:
        """Leave the layers to the user, as ordinary ones."""
        for layer in self.layers:
            layer.locked = False
            layer.metadata.pop(REVIEW_KEY, None)
        self._image = self._labels = None

    def add_one(self) -> bool:
        """Add a blank layer if one is missing, and say so. Each is about all that fits in a turn."""
        if self.intact:
            return False
        if self._image is not None and self._image in self._viewer.layers and self._labels is None:
            labels = self._labels = new_labels(self._image)
            labels.name, labels.metadata[REVIEW_KEY], labels.locked = "lesions", True, True
            add_labels(self._viewer, labels, self._later)
            return True
        self.clear()
        for other in self._viewer.layers:  # It would show round the edges, as if part of this case.
            other.visible = False
        blank = np.zeros((8, 8), np.uint8)
        image = self._image = Image(blank, name="scan", contrast_limits=(0, 255), metadata={REVIEW_KEY: True})
        image.locked = True
        self._viewer.add_layer(image)
        return True

    def _place(self, options: dict[str, Any]) -> None:
        """Only what differs is set, since each setting costs a few milliseconds."""
        for layer in self.layers:
            scale = options.get("scale", (1.0,) * layer.ndim)
            units = options.get("units", ("pixel",) * layer.ndim)
            if tuple(layer.scale) != scale:
                layer.scale = scale
            if any(unit != wanted for unit, wanted in zip(layer.units, units, strict=True)):
                layer.units = units


def _forget_edits(labels: Any) -> None:
    """Wipe the undo and redo history, and any half-drawn polygon."""
    labels._reset_history()
    labels._overlays["polygon"].points = []


@contextmanager
def _unsliced(*layers: Any) -> Iterator[None]:
    """Draw the layers once at the end, and not at every change."""
    with ExitStack() as blocks:
        for layer in layers:
            blocks.enter_context(layer._block_refresh())
        yield
    for layer in layers:
        layer.refresh()


def _refill(pixels: Mapping[Any, Any]) -> None:
    """Tell the viewer only when all have their new shapes: it fails on a clip under the mask of a still."""
    same_axes = all(layer.data.ndim == data.ndim for layer, data in pixels.items())
    for layer, data in pixels.items():
        with layer.events.data.blocker():
            layer.data = data
        layer._clear_extent()
    for layer in list(pixels)[: 1 if same_axes else None]:  # One event has it take the extent of all.
        layer.events.data(value=layer.data)
