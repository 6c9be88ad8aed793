"""Make the pictures of docs/napari.md, on the phantom.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/pictures/napari_pictures.py
"""

import time
from pathlib import Path

import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication

from napari_nullbus.launch import open_window
from napari_nullbus.pointer import Tool
from nullbus_model.phantom import Mass, speckle_phantom

HERE = Path(__file__).parent


def main() -> None:
    viewer = open_window()
    viewer.window.resize(1366, 700)
    [panel] = viewer.window.dock_widgets.values()
    controller = panel.controller

    def settle() -> None:
        until = time.monotonic() + 0.5
        while time.monotonic() < until or controller.busy:
            QApplication.processEvents()
            time.sleep(0.01)

    def take(name: str) -> None:
        settle()
        viewer.reset_view()
        settle()
        picture = Image.fromarray(viewer.window.screenshot(canvas_only=False, flash=False)).convert("RGB")
        picture.save(HERE / f"napari-{name}.png", optimize=True)

    controller.set_descriptor(1, "oval, hypoechoic")
    controller.segment()
    panel.pointer.use(Tool.POINT)
    controller.click((176, 290))
    controller.click((122, 365), include=False)
    take("segment")

    viewer.layers.clear()
    masses = [[Mass((0.4, 0.3 + 0.01 * k), (0.1, 0.12)), Mass((0.55, 0.76), (0.07, 0.07))] for k in range(8)]
    viewer.add_image(np.stack([speckle_phantom(masses=pair)[0] for pair in masses]), name="Simulated clip")
    viewer.dims.set_point(0, 0)
    controller.box((120, 90, 215, 235))
    settle()
    controller.clip.carry()
    settle()
    viewer.dims.set_point(0, 5)
    controller.box((195, 365, 268, 455))
    settle()
    panel.calibration.ask_length((20, 25), (395, 25))
    panel.calibration.length.setValue(30)
    take("clip")
    viewer.close()


if __name__ == "__main__":
    main()
