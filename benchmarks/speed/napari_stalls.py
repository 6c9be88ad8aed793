"""The event loop's longest stalls, for the two napari parts. Run alone, it times napari with no plugin.

A stall is the gap between two ticks of a 5 ms timer.
"""

import gc
import json
import subprocess
import sys
import time
from collections.abc import Callable

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QLabel, QWidget

from benchmarks.speed.figures import Figure


def clock_ms() -> float:
    return 1000 * time.perf_counter()


class Stalls:
    """Runs the event loop, and keeps the longest gap of each phase."""

    def __init__(self) -> None:
        self.longest_ms: dict[str, float] = {}

    def run(
        self, phase: str, start: Callable[[], object], busy: Callable[[], bool] = bool, rest_ms: float = 250
    ) -> None:
        """Call `start` from the loop, and go on until `busy` has been false for `rest_ms`."""
        loop, timer, failures = QEventLoop(), QTimer(), []
        last, rested_ms = clock_ms(), 0.0

        def begin() -> None:
            try:
                start()
            except Exception as error:  # noqa: BLE001 - Qt would swallow it
                failures.append(error)
            timer.start(5)

        def tick() -> None:
            nonlocal last, rested_ms
            now = clock_ms()
            gap, last = now - last, now
            self.longest_ms[phase] = max(self.longest_ms.get(phase, 0), gap)
            rested_ms = 0 if busy() else rested_ms + min(gap, 10)
            if rested_ms > rest_ms or failures:
                loop.quit()

        timer.timeout.connect(tick)
        QTimer.singleShot(0, begin)
        loop.exec()
        timer.stop()
        if failures:
            raise failures[0]

    def figures(self) -> list[Figure]:
        return [Figure(f"longest stall, {phase}", gap, "ms") for phase, gap in self.longest_ms.items()]


def quiet_viewer() -> napari.Viewer:
    """A laptop's window that has finished starting."""
    viewer = napari.Viewer()
    viewer.window.resize(1366, 700)
    Stalls().run("napari's own start", viewer.reset_view, rest_ms=1000)
    gc.collect()
    gc.freeze()  # as `nullbus gui` does
    return viewer


def open_panel(viewer: napari.Viewer, name: str, stalls: Stalls) -> QWidget:
    """As from the Plugins menu, imports included."""
    window = viewer.window
    stalls.run(
        "opening the panel",
        lambda: window.add_plugin_dock_widget("napari-nullbus", name),
        lambda: any(isinstance(widget, QLabel) for widget in window.dock_widgets.values()),
    )
    [panel] = window.dock_widgets.values()
    return panel


def bare_napari() -> list[Figure]:
    """What napari takes for the like steps, in a process that has never loaded the plugin."""
    output = subprocess.run([sys.executable, "-m", __name__], check=True, stdout=subprocess.PIPE).stdout
    stalls = Stalls()
    stalls.longest_ms = json.loads(output.splitlines()[-1])
    return stalls.figures()


def main() -> None:
    viewer, stalls = quiet_viewer(), Stalls()
    image = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
    stalls.run("bare napari docking one label", lambda: viewer.window.add_dock_widget(QLabel("text")))
    stalls.run("bare napari adding its first image", lambda: viewer.add_image(image))
    stalls.run("bare napari adding its first mask", lambda: viewer.add_labels(image // 255))
    stalls.run("bare napari adding a second image", lambda: viewer.add_image(image))
    stalls.run("bare napari adding a second mask", lambda: viewer.add_labels(image // 255))
    viewer.close()
    print(json.dumps(stalls.longest_ms))


if __name__ == "__main__":
    main()
