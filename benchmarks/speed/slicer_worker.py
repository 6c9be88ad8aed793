"""What Slicer's worker adds to a click.

The round trip is the wait for the real worker's answer, less the time that it spent inside
`Segmenter.segment`. The scene's share, which is reading the segment and writing the outline through the
Segment Editor's logic, is timed apart. Each figure is a median. Needs slicer-core.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import slicer

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "slicer_module"))

from benchmarks.speed.figures import Figure, Run
from benchmarks.speed.scans import SIZES, Size
from nullbus_model import Prompt
from nullbus_slicer.client import Setup, Worker
from nullbus_slicer.job import Steps
from nullbus_slicer.scene.clicks import Clicks, Target
from nullbus_slicer.scene.frame import Frame
from nullbus_slicer.scene.labelmap import Change
from nullbus_slicer.scene.lesions import new_segmentation, outlines_in
from nullbus_slicer.scene.model import ask_model
from tests.slicer_module.scans import add_volume
from tests.slicer_module.standin.core import boot


class EditorLogic:
    """The class that the Segment Editor forwards an effect's calls to."""

    def __init__(self, volume: Any, segmentation: Any) -> None:
        self.logic = slicer.vtkSlicerSegmentEditorLogic()
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.SetSegmentEditorNode(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode"))
        self.logic.SetSegmentationNode(segmentation)
        self.logic.SetSourceVolumeNode(volume)
        self.logic.SetMaximumNumberOfUndoStates(10)

    def grid(self, target: Target) -> Any:
        self.logic.UpdateReferenceGeometryImage()
        return self.logic.GetReferenceGeometryImage()

    def commit(self, change: Change) -> None:
        logic, node = self.logic, self.logic.GetSegmentationNode()
        logic.SaveStateForUndo()
        for voxels, mode in (
            (change.removed, logic.ModificationModeRemove),
            (change.added, logic.ModificationModeAdd),
        ):
            if voxels:
                logic.ModifySegmentByLabelmap(node, "Lesion_1", voxels, mode, True, False)


def main_thread_ms(worker: Worker, steps: Steps[str]) -> float:
    """The time that some steps take between their requests."""

    def forward(request: Any) -> Steps[Any]:
        return (yield request)

    spent, reply = 0.0, None
    while True:
        start = time.perf_counter()
        try:
            request = steps.send(reply)
        except StopIteration:
            return 1000 * (spent + time.perf_counter() - start)
        spent += time.perf_counter() - start
        reply = worker.run(forward(request))


def time_scan(size: Size, clicks: int, worker: Worker) -> Iterator[Figure]:
    image, truth = size.scan(0)
    volume = add_volume(image[None])
    frame, node = Frame.of(volume), new_segmentation(volume)
    effect, target = Clicks(EditorLogic(volume, node)), Target(outlines_in(node, frame), "Lesion_1")
    inside = np.argwhere(truth)
    points = inside[np.random.default_rng(0).choice(len(inside), clicks + 1)].tolist()
    model, added, scene = [], [], []
    for number, (row, column) in enumerate(points):
        prompt = Prompt(exclude=[(row, column)], mask=truth)
        start = time.perf_counter()
        model.append(1000 * worker.run(ask_model(frame, prompt)).model_s)
        added.append(1000 * (time.perf_counter() - start) - model[-1])
        scene.append(
            main_thread_ms(worker, effect.click(target, (row, column), Prompt(), include=number % 2 == 0))
        )
    # The first click also does the work that is shared by all clicks on an image.
    for name, times in (
        ("a click's time in the model", model),
        ("added by the round trip", added),
        ("reading and writing the segment", scene),
    ):
        yield Figure(f"{size}, {name}", statistics.median(times[1:]), "ms")


def figures(run: Run) -> Iterator[Figure]:
    core = boot()
    slicer.mrmlScene, slicer.modules = core.scene, core.modules
    worker = Worker(Setup(python=sys.executable, packages=run.scratch, device="cpu"))
    for size in SIZES:
        yield from time_scan(size, run.count(20), worker)
    worker.stop()
