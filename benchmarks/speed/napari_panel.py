"""What the Segment panel adds to a click's model time, and the event loop's longest stalls.

A click is timed from the release of the mouse button until the new outline is in the layer, less the time
that the model itself took in its own process. The repaint that follows is napari's and the graphics card's,
and counts among the stalls. Those are defined in napari_stalls.py.
"""

import time
from collections.abc import Iterator

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtTest import QTest

from benchmarks.speed.figures import Figure, Run
from benchmarks.speed.napari_stalls import Stalls, bare_napari, open_panel, quiet_viewer
from benchmarks.speed.scans import HUGE, TINY, USUAL, Size


def time_clicks(viewer, panel, stalls: Stalls, size: Size, count: int) -> Iterator[Figure]:
    """Clicks by turns outside and inside the edge of the first scan's lesion."""
    from napari_nullbus.window import canvas_widget

    controller, canvas = panel.controller, canvas_widget(viewer)
    model_ms, added_ms, released, drawn = [], [], [], []
    controller.labels_changed.connect(lambda: drawn.append(time.perf_counter()))

    def click(index: int) -> None:
        reach, button = (0.9, Qt.MouseButton.RightButton) if index % 2 else (1.15, Qt.MouseButton.LeftButton)
        across, down = 0.45 + 0.15 * reach * np.cos(index * 2.4), 0.3 + 0.12 * reach * np.sin(index * 2.4)
        point = QPointF(across * size.width, down * size.height)
        place = panel.marks.pixel_to_canvas().map(point).toPoint()
        QTest.mousePress(canvas, button, pos=place)
        released.append(time.perf_counter())
        QTest.mouseRelease(canvas, button, pos=place)

    for index in range(count):
        drawn.clear()
        stalls.run(f"clicking on {size}", lambda index=index: click(index), lambda: controller.busy)
        controller.service.submit(lambda model: 1000 * model.last_call_s, model_ms.append)
        controller.service.wait()
        added_ms.append(1000 * (drawn[-1] - released[-1]) - model_ms[-1])
    yield Figure(f"{size}, a click's time in the model", np.median(model_ms), "ms")
    yield Figure(f"{size}, added by the panel", np.median(added_ms), "ms")
    yield Figure(f"{size}, added by the panel, 95th percentile", np.percentile(added_ms, 95), "ms")


def figures(run: Run) -> Iterator[Figure]:
    viewer, stalls = quiet_viewer(), Stalls()

    def show(pixels: np.ndarray) -> None:
        viewer.layers.clear()
        viewer.add_image(pixels)
        Stalls().run("napari showing it", viewer.reset_view)

    show(USUAL.scan(0)[0])
    panel = open_panel(viewer, "Segment", stalls)
    controller = panel.controller
    from napari_nullbus.pointer import Tool  # only now, so that the panel's imports were timed

    stalls.run("loading the model", viewer.reset_view, lambda: controller.service.loading)
    for size in (USUAL, TINY, HUGE):
        show(size.scan(0)[0])
        stalls.run(f"adding the mask layer to {size}", controller.reveal)
        panel.pointer.use(Tool.POINT)
        stalls.run(f"segmenting {size}", panel.segment.click, lambda: controller.busy)
        yield from time_clicks(viewer, panel, stalls, size, run.count(20))

    for count in map(run.count, (30, 300)):
        show(np.stack([USUAL.scan(6 * number)[0] for number in range(count)]))
        controller.reveal()
        Stalls().run("napari showing the mask", viewer.reset_view)
        start = time.perf_counter()
        stalls.run(
            f"segmenting {count} frames", panel.clip.segment.click, lambda: controller.busy, rest_ms=50
        )
        yield Figure(f"segment {count} frames of {USUAL}", time.perf_counter() - start, "s")
    viewer.close()
    yield from (*stalls.figures(), *bare_napari())
