"""What the Segment panel does to a range of frames."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from napari_nullbus.clip_run import ClipRun
from napari_nullbus.messages import Message, about_answer, action, counted
from napari_nullbus.requests import Request, Requests
from nullbus_model.edits import lesions
from nullbus_model.edits.change import Change, EditError
from nullbus_model.edits.sweeps import Carrying, Finding, Sweep
from nullbus_model.segmentation import Segmentation

if TYPE_CHECKING:
    from napari_nullbus.controller import SegmentController


class ClipActions:
    """A controller's `clip`.

    Attributes:
        frames: The frames that the actions cover; at first, all.
        run: The sweep that is under way.
    """

    def __init__(self, controller: "SegmentController") -> None:
        self.frames = range(1)
        self.run: ClipRun | None = None
        self._controller = controller
        self._requests: Requests | None = None

    def cover(self, count: int, requests: Requests | None) -> None:
        """Turn to another image, which has this many frames and this queue."""
        self.frames, self._requests = range(count), requests

    def say(self, message: Message) -> None:
        self._controller.say(message)

    @action
    def segment_frames(self) -> None:
        annotation, frames = self._controller.open_annotation, self.frames
        prompt = annotation.text_prompt()
        self._start(Finding(prompt, annotation.neighbours(frames[0]), annotation.fresh_numbers()), frames)

    @action
    def carry(self, *, back: bool = False) -> None:
        """Carry the selected outline from the frame on screen to the last of `frames`, or the first."""
        frame = self._controller.ready()
        annotation, number = self._controller.open_annotation, self._controller.selected
        step, last = (-1, self.frames[0]) if back else (1, self.frames[-1])
        lesion = lesions.pixels_of(annotation.frame(frame), number)
        if (last - frame) * step <= 0:
            raise EditError("There are no more frames in that direction to carry the outline to.")
        prompt = replace(annotation.text_prompt(), mask=lesion)
        sweep = Carrying(prompt, number, annotation.stack.reader(frame)())
        self._start(sweep, range(frame + step, last + step, step))

    @action
    def drop_in_frames(self) -> None:
        self._controller.ready()
        annotation, number = self._controller.open_annotation, self._controller.selected
        changes = {
            frame: Change.between(labels, lesions.drop(labels, number))
            for frame in self.frames
            if ((labels := annotation.frame(frame)) == number).any()
        }
        annotation.write(changes)
        self.say(Message(f"Dropped lesion {number} from {counted(len(changes), 'frame')}."))

    @action
    def show_largest(self) -> None:
        """Go to the frame where the selected lesion has its largest section."""
        annotation, number = self._controller.open_annotation, self._controller.selected
        areas = [np.count_nonzero(annotation.frame(f) == number) for f in range(annotation.stack.count)]
        if not number or not any(areas):
            raise EditError("No frame holds the selected lesion. Segment the clip, or select a lesion.")
        frame = int(np.argmax(areas))
        annotation.stack.show(self._controller.viewer.dims, frame)
        self.say(Message(f"Lesion {number} is largest in frame {frame}."))

    def finish(self) -> str:
        """End the run, if there is one, with the frames that are done, and say what it did."""
        run, self.run = self.run, None
        if run is None:
            return ""
        self._controller.last_prompts |= run.prompts
        return run.finish()

    def _start(self, sweep: Sweep, frames: range) -> None:
        self._controller.ready()
        if self._controller.busy:
            raise EditError("The model is still answering. Try again in a moment.")
        self.run = ClipRun(self._controller.open_annotation, sweep, frames)
        self._ask_next(self.run, self._controller.threshold)

    def _ask_next(self, run: ClipRun, threshold: float) -> None:
        frame, prompt = run.next_frame, run.sweep.prompt
        assert self._requests and frame is not None

        def answered(result: Segmentation, image: NDArray[Any]) -> None:
            run.take(frame, image, result)
            self._controller.last_models[frame] = self._controller.service.info
            if run.next_frame is None:
                self.say(about_answer(self.finish(), prompt, replace(result, notes=run.notes)))
            else:
                self._ask_next(run, threshold)

        self._requests.add(lambda: Request(frame, prompt, threshold, answered))
