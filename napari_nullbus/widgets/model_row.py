"""The model's name and device, with a menu to change them."""

import html
from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QMenu, QPushButton, QWidget

from napari_nullbus.service import ModelService
from napari_nullbus.widgets.parts import text_label


class ModelRow(QWidget):
    def __init__(self, service: ModelService) -> None:
        super().__init__()
        self._service = service
        self.name = text_label()
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        change = QPushButton("Change")
        change.setToolTip("Choose another checkpoint or device")
        change.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        change.clicked.connect(lambda: self.menu.popup(change.mapToGlobal(change.rect().bottomLeft())))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.name, 1)
        layout.addWidget(change)

    def refresh(self) -> None:
        service, info = self._service, self._service.info
        if service.loading or info is None:
            self.name.setText("Loading the model…" if service.loading else "No model is loaded")
            self.name.setToolTip("")
            return
        self.name.setText(f"Model: {info.name}, on {str(service.device).upper()}")
        lines = [
            f"{info.name} ({info.preset} preset), SHA-256 {info.sha256[:12]}",
            *(f"Trained on {source}" for source in info.training_data),
            *(f"{score}: {round(figure, 3):g}" for score, figure in info.scores.items()),
        ]
        self.name.setToolTip(f"<p>{'<br>'.join(map(html.escape, lines))}</p>")

    def _fill_menu(self) -> None:
        service = self._service
        self.menu.clear()
        self._add("Bundled model", service.path is None, partial(service.choose, None))
        self._add("Checkpoint file…", service.path is not None, self._browse)
        self.menu.addSeparator()
        for device in service.devices:
            choose = partial(service.choose, service.path, device=device)
            self._add(f"Run on {device.upper()}", device == service.device, choose)

    def _add(self, text: str, checked: bool, chosen: Callable[[], None]) -> None:
        action = self.menu.addAction(text)
        action.setCheckable(True)
        action.setChecked(checked)
        action.triggered.connect(lambda: chosen())

    def _browse(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Choose a checkpoint", "", "Checkpoints (*.safetensors)")
        if path:
            self._service.choose(Path(path))
