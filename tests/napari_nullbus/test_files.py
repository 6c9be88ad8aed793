"""The manifest, and what goes in and out through it and through the Save button."""

import csv
import subprocess
import sys
from copy import deepcopy
from importlib.resources import files

import numpy as np
import pydicom.examples
import pytest
from napari.components import ViewerModel
from npe2 import PluginManifest
from numpy.testing import assert_array_equal
from PIL import Image

from napari_nullbus.chooser import LayerChooser
from napari_nullbus.launch import PLUGIN, open_window
from napari_nullbus.layers import image_layer_data, image_of, new_labels, scan_of
from napari_nullbus.readers import get_reader, get_workspace_reader, read_layers
from napari_nullbus.saving import save_in_background
from napari_nullbus.unsaved import unsaved_masks
from nullbus_model import NullbusError, Scan, Workspace
from tests.napari_nullbus.scenes import LEFT, RIGHT, SHAPE, disc, picture

pytestmark = pytest.mark.usefixtures("plugin")


def save(controller, path):
    save_in_background(controller, path).join()
    controller.service.wait()
    table = path.with_name("lesions.csv")
    return list(csv.DictReader(table.read_text("utf-8-sig").splitlines())) if table.exists() else None


def test_the_manifest_is_valid_and_its_commands_import():
    PluginManifest.from_file(str(files("napari_nullbus") / "napari.yaml")).validate_imports()


@pytest.mark.parametrize(
    ("modules", "absent"),
    [("napari_nullbus.launch", "'torch', 'qtpy', 'napari'"), ("napari_nullbus.panel", "'torch'")],
)
def test_imports_stay_light(modules, absent):
    code = f"import sys, {modules}; sys.exit(bool({{{absent}}} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_sample_is_named_as_simulated_and_calibrated():
    [layer] = ViewerModel().open_sample(PLUGIN, "phantom")
    assert layer.name == "Simulated speckle phantom"
    assert layer.scale.tolist() == [0.08, 0.08] and str(layer.units[0]) == "millimeter"


def test_a_dicom_clip_without_a_suffix_opens_in_colour(tmp_path):
    path = tmp_path / "IM0001"
    path.write_bytes(pydicom.examples.get_path("ybr_color").read_bytes())
    [layer] = ViewerModel().open(path, plugin=PLUGIN)
    assert layer.rgb and layer.data.shape == (30, 240, 320, 3)
    assert_array_equal(layer.data[7], scan_of(layer).frames[7])
    assert_array_equal(deepcopy(layer.data)[2:4, 5], np.array(scan_of(layer).frames[2:4])[:, 5])


def test_a_clip_decodes_only_the_frames_shown(tmp_path):
    decoded = set()

    class Frames(list):
        def __getitem__(self, index):
            decoded.add(index)
            return super().__getitem__(index)

    data, options, _ = image_layer_data(Scan(tmp_path, Frames([picture(LEFT)] * 41), (41, *SHAPE)))
    viewer = ViewerModel()
    viewer.add_image(data, **options)
    viewer.dims.set_point(0, 33)
    assert decoded == {0, 20, 33}


def test_foreign_files_and_folders_are_declined(tmp_path):
    (tmp_path / "notes1").write_text("not a scan")
    assert get_reader(str(tmp_path / "notes1")) is None
    assert get_workspace_reader(str(tmp_path)) is None
    assert get_workspace_reader(str(Workspace.create(tmp_path / "study").path)) is not None


@pytest.mark.parametrize(
    "name", ["a_mask.png", "a_mask.tif", "a.seg.nrrd", "a_mask.nii.gz", "a_seg.dcm", "b.png"]
)
def test_a_mask_written_by_napari_reopens_on_its_scan(tmp_path, name):
    scan = tmp_path / "a.dcm"
    scan.write_bytes(pydicom.examples.get_path("rgb_color").read_bytes())
    [image] = read_layers([scan])
    mask = disc((60, 60), 20, (240, 320)) * 2 + disc((150, 200), 9, (240, 320)) * 5
    assert new_labels(image, mask).save(str(tmp_path / name), plugin=PLUGIN) == [str(tmp_path / name)]
    image, labels = read_layers([tmp_path / name, scan])
    assert_array_equal(labels.data, mask)
    assert image_of(labels) is image


def test_masks_go_to_the_scans_that_they_are_named_after(tmp_path, controller):
    for name, centre in (("a", LEFT), ("b", RIGHT)):
        Image.fromarray(picture(centre)).save(tmp_path / f"{name}.png")
        Image.fromarray(disc(centre, 12)).save(tmp_path / f"{name}_mask.png")
    for layer in read_layers(sorted(tmp_path.iterdir())):
        controller.viewer.add_layer(layer)
    chooser = LayerChooser(controller)
    for image, centre in zip(chooser.images(), (RIGHT, LEFT), strict=True):
        chooser.choose(image)
        assert_array_equal(controller.annotation.labels.data, disc(centre, 12))


@pytest.mark.parametrize("content", [None, b"", b"not a picture"])
def test_a_bad_file_is_refused_before_any_window(tmp_path, monkeypatch, content):
    monkeypatch.setenv("DISPLAY", "unused")
    if content is not None:
        (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(NullbusError, match=r"bad\.png"):
        open_window([tmp_path / "bad.png"])


def test_save_writes_the_mask_and_a_row_for_each_lesion(controller, show, do, tmp_path):
    labels = show(name="=scan")
    do("segment")
    controller.set_descriptor(2, "oval, hypoechoic")
    controller.set_hand_spacing((0.5, 0.5))
    rows = save(controller, tmp_path / "one.png")
    assert_array_equal(Image.open(tmp_path / "one.png"), labels.data)
    assert [(r["file"], r["lesion"], r["state"], r["descriptors"]) for r in rows] == [
        ("'=scan", "1", "proposed", ""),
        ("'=scan", "2", "proposed", "oval, hypoechoic"),
    ]
    assert float(rows[0]["area_mm2"]) == pytest.approx(disc(LEFT, 12).sum() / 4)


def test_a_mask_is_unsaved_whenever_it_differs_from_its_file(controller, show, do, tmp_path):
    labels, layers = show(), controller.viewer.layers
    assert unsaved_masks(layers) == []
    do("segment")
    save_in_background(controller, tmp_path / "one.unknown").join()
    assert unsaved_masks(layers) == [labels]
    save(controller, tmp_path / "one.png")
    assert unsaved_masks([*layers, *read_layers([tmp_path / "one.png"])]) == []
    labels.undo()
    assert unsaved_masks(layers) == [labels]
    labels.save(str(tmp_path / "two.png"), plugin=PLUGIN)
    assert unsaved_masks(layers) == []
    controller.set_descriptor(1, "oval")
    assert unsaved_masks(layers) == [labels]


def test_saving_again_replaces_only_this_masks_rows(controller, show, do, tmp_path):
    show(name="-first")
    do("segment")
    first = save(controller, tmp_path / "first.png")
    show(name="second")
    do("segment")
    save(controller, tmp_path / "second.png")
    do("drop")
    rows = save(controller, tmp_path / "second.png")
    assert rows[:2] == first
    assert [(row["file"], row["lesion"]) for row in rows[2:]] == [("second", "2")]


def test_frames_that_nobody_looked_at_get_no_row(controller, show, do, tmp_path):
    show(np.stack([picture(LEFT), picture(), picture(LEFT)]))
    controller.clip.frames = range(2)
    do("clip.segment_frames")
    rows = save(controller, tmp_path / "clip.tif")
    assert [(row["frame"], row["lesion"]) for row in rows] == [("0", "1"), ("1", "0")]


def test_save_harms_no_other_table_and_no_workspace(controller, show, do, tmp_path):
    show()
    do("segment")
    (tmp_path / "lesions.csv").write_text("patient,size\n1,2\n")
    assert save(controller, tmp_path / "a.png") == [{"patient": "1", "size": "2"}]
    assert controller.message.warning and "Saved a.png, but not" in controller.message.text
    study = Workspace.create(tmp_path / "study").path
    assert save(controller, study / "a.png") is None and "is a workspace" in controller.message.text


def test_a_failed_save_says_why(controller, show, tmp_path):
    show()
    (tmp_path / "file").touch()
    save(controller, tmp_path / "file" / "a.png")
    assert controller.message.warning and "could not be saved" in controller.message.text
