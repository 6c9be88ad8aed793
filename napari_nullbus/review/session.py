"""One reader going through one workspace: deciding each case, and moving between them."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

import numpy as np
from psygnal import Signal, SignalInstance

from napari_nullbus.messages import Message, counted
from napari_nullbus.review.desk import Desk
from napari_nullbus.review.lookahead import Lookahead
from napari_nullbus.review.sheet import Sheet
from napari_nullbus.review.worklist import TO_DO, Worklist
from napari_nullbus.warming import Later
from nullbus_model.edits.change import EditError
from nullbus_model.errors import NullbusError
from nullbus_model.workspace import Case, State, Status, Workspace
from nullbus_model.workspace.review import Start

DECIDED_WHILE_LISTING = 10
"""A list takes a moment to read, so this many of the latest cases are read again."""
_DRAWING = "Finish the stroke or the polygon first. Escape drops a polygon."


class Session:
    """No method leaves a case whose edits are not saved. A refusal is an `EditError`.

    Attributes:
        changed: Anything that a panel shows may have changed.
        finished: A decision was made, and no other case is to do.
        case: The one on screen, or the one that could not be opened.
        problem: Why it could not be.
        target: The case and frame being read, to be shown next.
        wrote: Whether anything has been saved.
    """

    changed = Signal()
    finished = Signal()

    def __init__(self, workspace: Workspace, reader: str, start: Start, desk: Desk, later: Later) -> None:
        self.workspace, self.reader, self.desk = workspace, reader, desk
        self.worklist = Worklist()
        self.lookahead = Lookahead(
            desk.controller.service, lambda case: Sheet(workspace, case, reader, start)
        )
        self.case: Case | None = None
        self.problem: str | None = None
        self.target: tuple[Case, int] | None = None
        self.message = Message()
        self.wrote = False
        self._later = later
        self._closed = False
        self._trail: deque[tuple[str, int]] = deque(maxlen=1000)
        self._links: list[tuple[SignalInstance, Callable[..., None]]] = [
            (desk.saved, self._saved),
            (desk.frame_changed, self._frame_changed),
            (desk.disturbed, self._disturbed),
            (self.lookahead.loaded, self._arrive),
            (self.lookahead.proposed, self._proposed),
            (self.lookahead.failed, self._not_proposed),
        ]
        for signal, callback in self._links:
            signal.connect(callback)

    def close(self) -> None:
        self._closed, self.target = True, None
        for signal, callback in self._links:
            signal.disconnect(callback)
        self.lookahead.close()

    def say(self, text: str = "", *, warning: bool = False) -> None:
        self.message = Message(text, warning)
        self.changed.emit()

    def list_cases(self, statuses: Iterable[Status], *, by_confidence: bool) -> None:
        """Take a new list. With no case on screen, open the one where the reader left off."""
        self.worklist.fill(statuses, by_confidence=by_confidence)
        self.lookahead.want(self.target[:1] if self.target else ())
        if self.case and self.case.id not in self.worklist:  # Its file has changed, but it is still open.
            self.worklist.update(self.workspace.status(self.case, self.reader))
            self.worklist.sort(by_confidence=by_confidence)
        for case_id, _ in list(self._trail)[-DECIDED_WHILE_LISTING:]:
            if case_id in self.worklist:
                self._update(self.worklist[case_id].case)
        if self.desk.sheet:
            self.worklist.resorted_at = self.desk.sheet.case.id if by_confidence else None
            self._update(self.desk.sheet.case)
            self.look_ahead()
        elif self.case:
            self.reopen()
        elif self.target is None:
            position = self.workspace.position(self.reader)
            if position and position.case_id in self.worklist:
                self.go(self.worklist[position.case_id].case, position.frame)
            elif first := self.worklist.onward(None):
                self.go(first)
        self.changed.emit()

    def sort(self, *, by_confidence: bool) -> None:
        self.worklist.sort(by_confidence=by_confidence)
        self.worklist.resorted_at = self.case.id if self.case else None
        self.look_ahead()

    def look_ahead(self) -> None:
        if self.target is None and not self._closed:
            onward = self.worklist.onward(self.case)
            coming = (onward, self.worklist.neighbour(self.case), onward and self.worklist.onward(onward))
            self.lookahead.want(
                case for case in coming if case and not (self.case and case.id == self.case.id)
            )

    # Deciding

    def accept(self, *, seen: bool = False) -> None:
        """Confirm the frame on screen or, with `seen`, each outlined frame that has been on screen."""
        sheet = self._ready()
        frames = [each for each in sheet.seen if sheet.pixels[each].any()] if seen else []
        if not frames:
            frame = self.desk.frame
            if not sheet.pixels[frame].any() and sheet.review.mask_path(frame) is None:
                raise EditError(
                    "There is no mask to accept yet. Wait for it, draw one, or press N for no lesion."
                )
            frames = [frame]
        elif flagged := [each for each in frames if sheet.review.state(each) is State.FLAGGED]:
            frames = [each for each in frames if each not in flagged or each == self.desk.frame]
        self._decide(dict.fromkeys(frames, State.ACCEPTED), whole_case=seen)

    def no_lesion(self, *, seen: bool = False) -> None:
        """Confirm that the frame holds none; with `seen`, also each seen one with no work on it."""
        sheet = self._ready()
        if not self.desk.save():  # First, so that the mask being cleared is the one that can be brought back.
            return
        frames = {self.desk.frame} | {each for each in sheet.seen if seen and not sheet.review.decision(each)}
        self.desk.write(dict.fromkeys(frames, np.zeros_like(sheet.pixels[0])))
        self._decide(dict.fromkeys(frames, State.NO_LESION), whole_case=seen)

    def flag(self) -> bool:
        """Flag the frame and stay on it, for a note. Say whether that was saved."""
        self._ready()
        if saved := self.desk.save({self.desk.frame: State.FLAGGED}):
            self.say("Flagged. Say why, if you like, and press Enter to move on.")
        return saved

    def move_on(self) -> None:
        """Go to the next case that is to do, or say that there is none."""
        if onward := self.worklist.onward(self.case):
            self.go(onward)
        elif self.desk.save():
            left = [
                f"{n} {name}" for name in (TO_DO, "skipped", "flagged") if (n := self.worklist.counts[name])
            ]
            rest = (
                f"Still open: {', '.join(left)}; see the Cases tab." if left else "Export from the Study tab."
            )
            self.say(f"That was the last case in the list. {rest}")
            self.finished.emit()

    def skip(self) -> None:
        """Go to the next row. A case with no work on it is marked as skipped."""
        if self.target or self.desk.deciding or not self._leave():
            return
        sheet = self.desk.sheet
        untouched = sheet and not any(map(sheet.review.decision, sheet.frames))
        if untouched and not self.desk.save({self.desk.frame: State.SKIPPED}):
            return
        following = self.worklist.neighbour(self.case)
        self.go(following) if following else self.move_on()

    def restore(self) -> None:
        """Bring back the reader's mask before the last saved change, or else the proposal."""
        sheet, frame = self._ready(), self.desk.frame
        if self.desk.save():
            earlier = sheet.review.previous_labels(frame)
            if earlier is None:
                self.revert()
            else:
                self.desk.write({frame: earlier})
                self.say("Brought back your earlier mask. Ctrl+Z undoes that.")

    def revert(self) -> None:
        sheet, frame = self._ready(), self.desk.frame
        proposal = self.workspace.review(sheet.case, None, start=sheet.start).labels(frame)
        if proposal is None:
            raise EditError("This frame has no proposal or earlier mask to go back to.")
        self.desk.write({frame: proposal})
        self.say("Back to the proposal. Ctrl+Z undoes that.")

    # Moving

    def go(self, case: Case, frame: int = 0, *, retracing: bool = False) -> None:
        if self.desk.deciding or not self._leave():
            return
        if self.case and self.case.id != case.id and not retracing:
            self._trail.append((self.case.id, self.desk.frame))
        self.target = case, frame if frame in range(case.frame_count) else 0
        if self.lookahead.is_read(case):
            self._arrive()
        else:
            self.lookahead.want([case])
            self.changed.emit()

    def back(self) -> None:
        """Go to the case that was on screen before this one, or else to the row above."""
        if self.target or self.desk.deciding or not self._leave():
            return
        while self._trail:
            case_id, frame = self._trail.pop()
            if case_id in self.worklist and not (self.case and case_id == self.case.id):
                self.go(self.worklist[case_id].case, frame, retracing=True)
                return
        if (above := self.worklist.neighbour(self.case, back=True)) is None:
            raise EditError("This is the first case in the list.")
        self.go(above, retracing=True)

    def reopen(self) -> None:
        """Save, and read the case afresh."""
        if self.case:
            self.lookahead.want(())
            self.go(self.worklist[self.case.id].case, self.desk.frame)

    def take_theirs(self) -> None:
        """End a conflict in the other window's favour. This window's version is kept aside."""
        if self.desk.stage.drawing:
            raise EditError(_DRAWING)
        if self.desk.give_way():
            self.reopen()

    # Behind the scenes

    def _ready(self) -> Sheet:
        """The sheet, if what is on screen is what a decision would be about."""
        desk = self.desk
        if desk.sheet is None or self.target or desk.deciding:
            raise EditError("No case is on screen yet.")
        if desk.stage.drawing:
            raise EditError(_DRAWING)
        if desk.controller.busy:
            raise EditError("The model is still answering. Look at its answer, then decide.")
        if desk.controller.frame is None:
            raise EditError("No frame of this case is on screen. Go back to the 2D view of its frames.")
        return desk.sheet

    def _leave(self) -> bool:
        if self.desk.stage.drawing:
            raise EditError(_DRAWING)
        self.desk.controller.cancel()
        return self.desk.save()

    def _decide(self, decisions: Mapping[int, State], *, whole_case: bool) -> None:
        self.desk.save_gradually(
            decisions, partial(self._quietly, partial(self._decided, len(decisions), whole_case))
        )
        self.changed.emit()

    def _decided(self, count: int, whole_case: bool) -> None:
        sheet, annotation, frame = self.desk.sheet, self.desk.controller.annotation, self.desk.frame
        assert sheet
        if annotation and not whole_case and frame + 1 in sheet.frames:
            annotation.stack.show(self.desk.controller.viewer.dims, frame + 1)
            return
        self.move_on()
        if count > 1 and self.desk.sheet is not sheet:
            self.say(f"Saved {counted(count, 'frame')} of {sheet.case.file}.")

    def _quietly(self, step: Callable[[], None]) -> None:
        """For a step that no key or button is waiting on."""
        try:
            if not self._closed:
                step()
        except NullbusError as error:
            self.say(str(error), warning=True)

    def _arrive(self) -> None:
        if self.target is None or not self.lookahead.is_read(self.target[0]):
            return
        if self.desk.sheet is None and self.desk.stage.add_one():
            self._later(self._arrive)
            return
        (case, frame), self.target = self.target, None
        if self.desk.stage.drawing or self.desk.controller.busy or not self.desk.save():
            self.say("Stayed here, since you went on with this case while the next was being read.")
            return
        if self.case is not None:  # What was said on opening is still news.
            self.message = Message()
        self.case, self.problem, self.worklist.resorted_at = case, None, None
        try:
            sheet = self.lookahead.take(case)
            if self.desk.show(sheet, frame):
                self.message = Message("Put back the edits that could not be saved last time.", warning=True)
            self.lookahead.propose_on_screen(sheet, frame)
        except NullbusError as error:
            self.problem = str(error)
            self.desk.clear()
        self._update(case)
        self._later(self.look_ahead)

    def _update(self, case: Case) -> None:
        if case.id in self.worklist:
            self.worklist.update(self.workspace.status(case, self.reader))
        self.changed.emit()

    def _saved(self) -> None:
        self.wrote = True
        if self.desk.sheet and not self.desk.trouble:  # A disk that has gone would list it as unseen.
            self._update(self.desk.sheet.case)
        self.changed.emit()

    def _frame_changed(self) -> None:
        if self.desk.sheet and not self.desk.controller.clip.run:
            self.lookahead.propose_on_screen(self.desk.sheet, self.desk.frame)
        self.say()

    def _disturbed(self) -> None:
        def bring_back() -> None:
            if self.desk.sheet and self.desk.controller.annotation is None:
                self.desk.stage.clear()
                with suppress(EditError):
                    self.reopen()

        self._later(partial(self._quietly, bring_back))

    def _proposed(self, sheet: Sheet) -> None:
        if sheet is self.desk.sheet:
            self.desk.take_proposals()
        self._update(sheet.case)

    def _not_proposed(self, sheet: Sheet, error: Exception) -> None:
        if sheet is self.desk.sheet:
            self.say(f"The model made no proposal. {error}", warning=True)
