"""One request to redraw one lesion, from the click to the last move of the threshold."""

from scipy import ndimage

from nullbus_model.edits.authorship import Authorship
from nullbus_model.edits.change import Frame, Mask
from nullbus_model.edits.placing import place_lesion
from nullbus_model.prompt import Point, pixel_at
from nullbus_model.segmentation import EIGHT_NEIGHBOURS


class Refinement:
    """Decides which pixels the model's answer may change.

    It never changes another lesion, nor anything edited after the request. Of the earlier hand edits to
    this lesion it may take back only the patch that the `click` lands in or, for a `refit`, any.

    Attributes:
        spared: Whether hand edits kept the last answer from being drawn in full.
    """

    def __init__(
        self,
        start: Frame,
        number: int,
        authorship: Authorship,
        *,
        click: Point | None = None,
        refit: bool = False,
    ) -> None:
        self.number, self.spared = number, False
        self._start, self._authorship, self._click = start.copy(), authorship, click
        self._is_new = not (start == number).any()
        self._strokes_before = authorship.stroke_count
        self._binding_since = self._strokes_before if refit or self._is_new else 0
        self._outlines: list[Mask] = []

    def applies_to(self, current: Frame) -> bool:
        """False once the lesion has been dropped, or the answer undone."""
        lesion = current == self.number
        if not self._outlines:
            return self._is_new or bool(lesion.any())
        later = self._drawn(current, self._strokes_before)
        return any(not ((lesion != outline) & ~later).any() for outline in self._outlines)

    def place(self, current: Frame, lesion: Mask) -> Frame:
        disputed = lesion != (current == self.number)
        protected = self._drawn(current, self._binding_since) & disputed
        if self._click is not None and protected[pixel := pixel_at(self._click, current.shape)]:
            patches, _ = ndimage.label(protected, EIGHT_NEIGHBOURS)
            protected &= patches != patches[pixel]
        protected |= self._drawn(current, self._strokes_before)
        if not self._outlines:
            protected |= current != self._start
        self.spared = bool((protected & disputed).any())
        labels = place_lesion(current, lesion, self.number, protected=protected)
        self._outlines.append(labels == self.number)
        return labels

    def _drawn(self, current: Frame, since: int) -> Mask:
        return self._authorship.drawn(current, self.number, since=since)
