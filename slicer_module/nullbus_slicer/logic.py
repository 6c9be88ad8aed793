"""The module's logic for scripts. Each call returns when it is done, or raises `NullbusError`."""

import os
from collections.abc import Sequence
from pathlib import Path

from nullbus_model.prompt import Prompt
from nullbus_slicer.client import Worker
from nullbus_slicer.scene import cases, report
from nullbus_slicer.scene.cases import OpenCase
from nullbus_slicer.scene.frame import Axis, Frame, Node, SceneError
from nullbus_slicer.scene.lesions import new_segmentation
from nullbus_slicer.scene.proposals import Proposals, Proposed

Folder = str | os.PathLike[str]


class Logic:
    """`frames` count the moments of a sequence, or a volume's slices across `axis`, from 0. None is all."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.proposals = Proposals()

    def segment(
        self,
        volume: Node,
        prompt: Prompt | None = None,
        *,
        segmentation: Node | None = None,
        frames: Sequence[int] | None = None,
        axis: Axis = "k",
    ) -> Proposed:
        """Give each lesion a segment, in a new segmentation unless one is given."""
        chosen = _frames(volume, frames, axis)
        target = segmentation or new_segmentation(volume)
        return self.worker.run(self.proposals.segment(target, chosen, prompt or Prompt()))

    def measure(
        self,
        volume: Node,
        segmentation: Node,
        *,
        frames: Sequence[int] | None = None,
        axis: Axis = "k",
        trust_spacing: bool = False,
    ) -> report.Report:
        """Add a table and calipers. With `trust_spacing`, the volume's spacing is taken as millimetres."""
        chosen = _frames(volume, frames, axis)
        return self.worker.run(report.measure(segmentation, chosen, trust_spacing=trust_spacing))

    def list_cases(self, workspace: Folder, reader: str) -> list[dict[str, str]]:
        """The "id", "file" and "state" of each case."""
        return self.worker.run(cases.list_cases(_for_worker(workspace), reader)).cases

    def open_case(self, workspace: Folder, case_id: str, reader: str) -> OpenCase:
        return self.worker.run(cases.open_case(_for_worker(workspace), case_id, reader, self.proposals))

    def save_case(
        self, case: OpenCase, *, confirm: int | None = None, overwrite: bool = False
    ) -> dict[int, str]:
        """See `OpenCase.save`."""
        return self.worker.run(case.save(confirm=confirm, overwrite=overwrite))


def _frames(volume: Node, numbers: Sequence[int] | None, axis: Axis) -> list[Frame]:
    stack = Frame.of(volume, axis).stack()
    if numbers is None:
        return stack
    if not len(numbers) or not set(numbers) <= set(range(len(stack))):
        raise SceneError(f"{volume.GetName()} has frames 0 to {len(stack) - 1}. Give some of those.")
    return [stack[number] for number in numbers]


def _for_worker(path: Folder) -> str:
    """The worker keeps the working folder that it started in, which need not be the caller's."""
    return str(Path(path).expanduser().absolute())
