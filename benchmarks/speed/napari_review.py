"""How soon the Review panel shows the next case, the event loop's longest stalls, and memory over many cases.

The scans are phantoms of three sizes. Each is painted on and accepted with the A key, as soon as the next one
is ready. A case is timed from the key, through saving the last one, until the canvas has been redrawn. Memory
is the resident size of the window's process; the model has a process of its own.
"""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from benchmarks.speed.figures import Figure, Run
from benchmarks.speed.napari_stalls import Stalls, clock_ms, open_panel, quiet_viewer

SHAPES = ((480, 640), (600, 800), (470, 560))


def write_scans(folder: Path, count: int) -> None:
    from nullbus_model.phantom import speckle_phantom  # only now, so that its imports were timed

    folder.mkdir()
    phantoms = [speckle_phantom(shape)[0] for shape in SHAPES]
    for number in range(count):
        image = np.roll(phantoms[number % 3], number // 3 - 80, axis=1)
        Image.fromarray(image).save(folder / f"{number:04}.png", compress_level=1)


def review(scans: Path, count: int) -> list[Figure]:
    viewer, stalls = quiet_viewer(), Stalls()
    panel = open_panel(viewer, "Review", stalls)
    from napari_nullbus.window import canvas_widget  # only now, so that the panel's imports were timed

    canvas = canvas_widget(viewer)
    study, controller = panel.study, panel.segment.controller

    def busy() -> bool:
        session = study.session
        return bool(
            study.tasks.running or study.listing or not session or session.target or session.lookahead.busy
        )

    stalls.run("loading the model", viewer.reset_view, lambda: study.service.loading)
    write_scans(scans, count + 1)
    stalls.run("opening the folder and its first case", lambda: panel.open(scans), busy, rest_ms=1000)
    drawn_ms, memory_mb = [], []

    def accept() -> None:
        controller.annotation.labels.paint((20, 20), 1)
        before, pressed = study.session.case, clock_ms()
        QTest.keyClick(canvas, Qt.Key.Key_A)
        assert study.session.case != before and controller.annotation.labels.data.any(), study.status.text
        canvas.repaint()
        drawn_ms.append(clock_ms() - pressed)

    for _ in range(count):
        stalls.run("reviewing", accept, busy, rest_ms=100)
        memory_mb.append(psutil.Process().memory_info().rss / 2**20)
    study.session.wrote = False  # No table is wanted of a folder that is about to be deleted.
    viewer.close()

    fifth = max(count // 5, 1)
    return [
        Figure("next case drawn", np.median(drawn_ms), "ms"),
        Figure("next case drawn, 95th percentile", np.percentile(drawn_ms, 95), "ms"),
        Figure(
            f"memory over the last {fifth} of {count} cases",
            np.median(memory_mb[-fifth:]),
            "MB",
            f"the first {fifth}",
            np.median(memory_mb[:fifth]),
        ),
        *stalls.figures(),
    ]


def figures(run: Run) -> Iterator[Figure]:
    with patch.object(Path, "home", return_value=run.scratch):
        yield from review(run.scratch / "scans", run.count(300))
