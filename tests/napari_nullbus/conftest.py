from operator import attrgetter
from pathlib import Path

import pytest

from tests.napari_nullbus.scenes import LEFT, RIGHT, DarkIsLesion, InProcess, picture

pytest.importorskip("napari")

from napari.components import ViewerModel
from npe2 import PluginManager, PluginManifest

from napari_nullbus.controller import SegmentController
from napari_nullbus.launch import PLUGIN
from napari_nullbus.layers import new_labels
from napari_nullbus.service import ModelService


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the real home folder."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    return tmp_path / "home" / "NullBUS"


@pytest.fixture
def plugin():
    """The manifest, registered: napari discovers plugins only for a real window outside a test."""
    manager = PluginManager.instance()
    if PLUGIN not in manager:
        manager.register(PluginManifest.from_distribution(PLUGIN))
    return PLUGIN


@pytest.fixture
def own_window(mock_app_model):
    """For a test that makes its own `napari.Viewer`, which would else register each command a second time."""
    from napari._qt._qapp_model.qactions import init_qactions
    from napari.plugins import _initialize_plugins

    init_qactions.cache_clear()
    _initialize_plugins.cache_clear()


@pytest.fixture
def model():
    return DarkIsLesion()


@pytest.fixture
def bundled(segmenter):
    return InProcess(segmenter)


@pytest.fixture
def controller(model):
    """On a viewer with no window. Answers arrive only in `controller.service.wait()`."""
    service = ModelService(load=lambda path, device: model)
    yield SegmentController(ViewerModel(), service)
    service.close()


@pytest.fixture
def show(controller):
    """Attach the controller to a new image layer, and return its Labels layer."""

    def show(data=None, mask=None, *, proposed=(), **options):
        image = controller.viewer.add_image(picture(LEFT, RIGHT) if data is None else data, **options)
        labels = new_labels(image, mask)
        controller.attach(image, labels, proposed=proposed)
        controller.reveal()
        return labels

    return show


@pytest.fixture
def do(controller):
    """Run one of the controller's actions to its end."""

    def do(action, *arguments, **options):
        attrgetter(action)(controller)(*arguments, **options)
        controller.service.wait()

    return do
