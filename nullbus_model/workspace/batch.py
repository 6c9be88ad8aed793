"""Running the model over many cases. One thread decodes ahead of it, and another saves behind it."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from nullbus_model.errors import NullbusError
from nullbus_model.io.discovery import Problem
from nullbus_model.prompt import Prompt
from nullbus_model.scan import Scan
from nullbus_model.workspace.case import Case
from nullbus_model.workspace.derived import Derived
from nullbus_model.workspace.masks import as_labels, mask_name
from nullbus_model.workspace.storage import SaveError
from nullbus_model.workspace.workspace import Workspace

if TYPE_CHECKING:
    from nullbus_model.segmentation import Segmentation
    from nullbus_model.segmenter import Segmenter

_BATCH_PIXELS = 8_000_000
_FRAMES_A_SAVE = 8
_PIXELS_A_SAVE = 4_000_000


@dataclass(frozen=True)
class Job:
    """A case, the prompt for each of its frames, and its scan if that is open already."""

    case: Case
    prompt: Prompt | None = None
    scan: Scan | None = None


@dataclass(frozen=True)
class Step:
    """News from a run. Each job ends in exactly one step that is `finished`.

    Attributes:
        case: None for a file that never became one.
        frames: The frames whose new proposals have just been saved.
        fraction: How much of this case is done, from 0 to 1.
        failure: Why the case, or the rest of it, could not be done. It names the file.
        notices: What else the user should know, such as wording that the model could not use.
    """

    case: Case | None
    frames: tuple[int, ...] = ()
    fraction: float = 1.0
    failure: str | None = None
    notices: tuple[str, ...] = ()

    @property
    def finished(self) -> bool:
        return self.fraction == 1


@dataclass
class _Frame:
    """One frame on its way through. With no `pixels` it only ends a job that has failed or needs nothing."""

    job: Job | None
    number: int = 0
    pixels: NDArray[Any] | None = None
    last: bool = True
    failure: str | None = None
    result: "Segmentation | None" = None


def segment_cases(
    workspace: Workspace,
    segmenter: "Segmenter",
    jobs: Iterable[Case | Job | Problem] | None = None,
    *,
    batch_size: int | None = None,
) -> Generator[Step, None, None]:
    """Give each frame a proposal, unless it has one from this model, prompt and threshold already.

    So a run that was stopped resumes. Closing the generator cancels it, and keeps the frames that are done.
    A bad file gives a step with a `failure`, and the run goes on. No reader's mask is touched.

    Args:
        jobs: By default every case, with no prompt. They are drawn one at a time, on another thread. A
            `Problem` among them is passed on as a failure.
        batch_size: Frames for each call of the model; by default the segmenter's `batch_size`.

    Raises:
        WorkspaceError: The workspace cannot be written to, such as on a full disk.

    Example:
        >>> for step in segment_cases(workspace, Segmenter.load()):  # doctest: +SKIP
        ...     print(step.failure or step.case.file)
    """
    size = batch_size or segmenter.batch_size
    frames = _frames(workspace, segmenter, workspace.cases() if jobs is None else jobs)
    saver = _Saver(workspace, segmenter)
    saves: deque[Future[list[Step]]] = deque()
    with ThreadPoolExecutor(1, "nullbus-read") as reads, ThreadPoolExecutor(1, "nullbus-save") as writes:
        try:
            ahead = reads.submit(_take, frames, size)
            while batch := ahead.result():
                ahead = reads.submit(_take, frames, size)
                _run(segmenter, batch)
                saves.append(writes.submit(saver.take, batch))
                while saves and (saves[0].done() or len(saves) > 2):
                    yield from saves.popleft().result()
            while saves:
                yield from saves.popleft().result()
        finally:
            writes.submit(saver.flush).result()


def _frames(
    workspace: Workspace, segmenter: "Segmenter", jobs: Iterable[Case | Job | Problem]
) -> Iterator[_Frame]:
    for given in jobs:
        if isinstance(given, Problem):
            yield _Frame(None, failure=given.message)
            continue
        job = Job(given) if isinstance(given, Case) else given
        try:
            made = workspace.review(job.case, None, start="model")
            needed = [
                number
                for number in range(job.case.frame_count)
                if (proposal := made.proposal(number)) is None
                or not proposal.made_by(segmenter.info, job.prompt, segmenter.threshold)
                or not Path(made.mask_path(number) or "").is_file()
            ]
            if not needed:
                yield _Frame(job)
                continue
            if job.prompt is not None:
                job.prompt.check_fits(job.case.shape[1:])
            scan = job.scan or workspace.read_scan(job.case)
            if len(scan.frames) == 1:  # Decoded once, for its hash and for the model.
                scan = replace(scan, frames=[scan.frames[0]])
            workspace.remember_picture(job.case, scan)
            for number in needed:
                yield _Frame(job, number, scan.frames[number], last=number == needed[-1])
        except NullbusError as error:
            yield _Frame(job, failure=_naming(job.case, error))


def _take(frames: Iterator[_Frame], size: int) -> list[_Frame]:
    batch, pixels = [], 0
    for frame in frames:
        batch.append(frame)
        pixels += 0 if frame.pixels is None else frame.pixels.shape[0] * frame.pixels.shape[1]
        if len(batch) == size or pixels > _BATCH_PIXELS:
            break
    return batch


def _run(segmenter: "Segmenter", batch: list[_Frame]) -> None:
    ready = [(frame, frame.job, frame.pixels) for frame in batch if frame.job and frame.pixels is not None]
    if not ready:
        return
    try:
        results = segmenter.segment_batch(
            [pixels for _, _, pixels in ready],
            [job.prompt for _, job, _ in ready],
            regions=[job.case.file_regions for _, job, _ in ready],
        )
    except NullbusError as error:
        for frame, job, _ in ready:
            if len(ready) > 1:
                _run(segmenter, [frame])
            else:
                frame.failure = _naming(job.case, error)
        return
    for (frame, _, _), result in zip(ready, results, strict=True):
        frame.result = result


def _naming(case: Case, error: NullbusError) -> str:
    return str(error) if case.path.rpartition("/")[2] in str(error) else f"{case.file}: {error}"


@dataclass
class _Saver:
    """Gathers the results of one job at a time, and saves them a few frames at once."""

    workspace: Workspace
    segmenter: "Segmenter"
    _job: Job | None = None
    _derived: Derived | None = None
    _failure: str | None = None
    _waiting: dict[int, "Segmentation"] = field(default_factory=dict)

    def take(self, batch: list[_Frame]) -> list[Step]:
        steps = []
        for frame in batch:
            if frame.job is None:
                steps.append(Step(None, failure=frame.failure))
                continue
            self._job, case = frame.job, frame.job.case
            self._failure = self._failure or frame.failure
            if frame.result is not None:
                self._waiting[frame.number] = frame.result
                self._derive(case, frame.number, frame.result, frame.pixels)
            count = len(self._waiting)
            if (
                frame.last
                or count >= _FRAMES_A_SAVE
                or count * case.shape[1] * case.shape[2] > _PIXELS_A_SAVE
            ):
                notices = tuple(dict.fromkeys(n for each in self._waiting.values() for n in _notices(each)))
                saved = self.flush(finished=frame.last)
                if frame.last:
                    steps.append(Step(case, saved, failure=self._failure, notices=notices))
                    self._failure = None
                else:
                    steps.append(Step(case, saved, (frame.number + 1) / case.frame_count, notices=notices))
        return steps

    def flush(self, *, finished: bool = True) -> tuple[int, ...]:
        results, self._waiting = self._waiting, {}
        if finished and self._derived is not None:
            self._derived.save()
            self._derived = None
        if not results or self._job is None:
            return ()
        try:
            self.workspace.propose(
                self._job.case, results, model=self.segmenter.info, prompt=self._job.prompt
            )
        except SaveError:
            raise
        except NullbusError as error:
            self._failure = _naming(self._job.case, error)
            return ()
        return tuple(results)

    def _derive(self, case: Case, number: int, result: "Segmentation", pixels: NDArray[Any] | None) -> None:
        """Measure and draw while the frame is at hand, so that the summary need not decode it again."""
        self._derived = self._derived or Derived(self.workspace, case)
        self._derived.note_tissue(number, result.regions)
        labels = as_labels(result.labels, case.shape[1:])
        name = mask_name(labels)
        self._derived.lesions(number, name, lambda: labels, pixels)
        if case.frame_count == 1:
            self._derived.thumbnail(number, name, lambda: labels, pixels)


def _notices(result: "Segmentation") -> Iterator[str]:
    yield from result.notes
    if result.ignored:
        yield f"The model could not use this wording: {', '.join(result.ignored)}."
