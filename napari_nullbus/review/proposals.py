"""Having the window's model make the proposals that a workspace lacks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from typing import TYPE_CHECKING, Any, cast

from napari_nullbus.messages import counted
from napari_nullbus.model_process import ModelProcess
from napari_nullbus.review.sheet import Sheet
from napari_nullbus.review.tasks import Cancelled, Progress
from napari_nullbus.service import ModelService
from nullbus_model.errors import ModelError, WorkspaceError
from nullbus_model.io.discovery import Problem
from nullbus_model.prompt import Prompt
from nullbus_model.workspace import Proposal, Workspace
from nullbus_model.workspace.batch import Job, segment_cases

if TYPE_CHECKING:
    from nullbus_model.checkpoint import ModelInfo
    from nullbus_model.segmentation import Segmentation
    from nullbus_model.segmenter import Segmenter


def propose(sheet: Sheet, frame: int, model: ModelProcess, *, renew: bool) -> "Segmentation | None":
    """Store a proposal for a frame, unless it has something to start from. For the model's worker.

    Args:
        renew: Also replace a proposal that another model made.
    """
    review = sheet.workspace.review(sheet.case, sheet.reader, start=sheet.start)
    earlier, decision = review.proposal(frame), review.decision(frame)
    if (decision and decision.mask) or not _wanting(earlier, model.info, renew):
        return None
    prompt = _text_of(earlier)
    result = model.segment(sheet.scan.frames[frame], prompt, regions=sheet.scan.regions)
    sheet.workspace.propose(sheet.case, {frame: result}, model=model.info, prompt=prompt)
    return result


def presegment(workspace: Workspace, service: ModelService, progress: Progress, *, renew: bool) -> list[str]:
    """Give every frame of every case a proposal, and return a report. Clicks in the window go first."""
    model, cases = _BorrowedModel(service, progress), workspace.cases()

    def jobs() -> Iterator[Job | Problem]:
        for case in cases:
            try:
                review = workspace.review(case, None, start="model")
                made = [review.proposal(frame) for frame in range(case.frame_count)]
            except WorkspaceError as error:
                yield Problem(workspace.case_folder(case), str(error))
                continue
            if any(_wanting(each, model.info, renew) for each in made):
                yield Job(case, _text_of(next(filter(None, made), None)))

    places = {case.id: place for place, case in enumerate(cases)}
    done, remarks = 0, []
    with closing(segment_cases(workspace, cast("Segmenter", model), jobs())) as steps:
        for step in steps:
            remarks += [*filter(None, [step.failure]), *step.notices]
            done += step.finished and not step.failure
            if step.case:
                progress.count(int(places[step.case.id] + step.fraction), len(cases))
    return [f"Segmented {counted(done, 'scan')} with {model.info.name}.", *dict.fromkeys(remarks)]


def _wanting(proposal: Proposal | None, model: "ModelInfo", renew: bool) -> bool:
    return proposal is None or (
        renew and proposal.origin == "model" and proposal.model_sha256 != model.sha256
    )


def _text_of(proposal: Proposal | None) -> Prompt:
    """A scan keeps the text that a batch gave it."""
    given = proposal.prompt if proposal else {}
    return Prompt(global_text=given.get("global_text"), local_text=given.get("local_text"))


class _BorrowedModel:
    """As much of a `Segmenter` as a batch needs, made of background jobs for the service, a frame each."""

    batch_size = 1

    def __init__(self, service: ModelService, progress: Progress) -> None:
        if service.info is None or service.loading:
            raise ModelError(service.error or "The model is still loading. Try again in a moment.")
        self._service, self._progress, self.info = service, progress, service.info
        self.threshold = self._call(lambda model: model.threshold)

    def segment_batch(
        self, images: Sequence[Any], prompts: Sequence[Any], *, regions: Sequence[Any]
    ) -> list[Any]:
        return [self._segment(*each) for each in zip(images, prompts, regions, strict=True)]

    def _segment(self, image: Any, prompt: Prompt | None, regions: Any) -> Any:
        return self._call(lambda model: model.segment(image, prompt, regions=regions))

    def _call(self, work: Any) -> Any:
        answer: Future[Any] = Future()

        def run(model: ModelProcess) -> None:
            try:
                if model.info.sha256 != self.info.sha256:  # Its results would be filed under the wrong model.
                    raise Cancelled
                answer.set_result(work(model))
            except Exception as error:  # noqa: BLE001 - raised again in the thread that waits
                answer.set_exception(error)

        job = self._service.submit(run, background=True)
        while not wait([answer], 0.2).done:
            if self._progress.cancelled:
                job.cancel()
                raise Cancelled
        return answer.result()
