import errno
import json
import shutil
from unittest import mock

import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image
from pydicom.data import get_testdata_file

from nullbus_model.errors import WorkspaceError
from nullbus_model.io.discovery import find_scans
from nullbus_model.workspace import State, Workspace, add_scans
from nullbus_model.workspace.export import export_masks
from nullbus_model.workspace.handover import export_workspace
from tests.workspace.studies import MODEL, block, result, snapshot, table, write_scan


def test_each_format_holds_the_readers_mask_else_the_proposal(workspace, case, tmp_path):
    workspace.review(case, "Ann").save(1, block(30, 2), State.ACCEPTED)
    out = tmp_path / "out"
    done = export_masks(workspace, out, ["png", "tiff", "nrrd", "nifti", "coco", "overlay"])
    expected = np.stack([block(), block(30, 2), block(), 0 * block(), 0 * block()])
    np.testing.assert_array_equal(tifffile.imread(out / "clip_mask.tif"), expected)
    for name in ("clip_mask.seg.nrrd", "clip_mask.nii.gz"):
        voxels = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(out / name))
        np.testing.assert_array_equal(voxels.squeeze(), expected)
    np.testing.assert_array_equal(
        [Image.open(out / row["mask"]) for row in table(out / "lesions.csv")], expected[:3]
    )
    assert [each["bbox"][0] for each in json.loads((out / "coco.json").read_text())["annotations"]] == [
        5,
        30,
        5,
    ]
    assert len(list(out.glob("*_overlay.png"))) == 3
    assert "are not negatives" in done.notices[0]
    assert len(find_scans([tmp_path]).scans) == 1


def test_reviewed_only_and_the_choice_of_reader(workspace, case, tmp_path):
    workspace.review(case, "Ann").save(1, state=State.NO_LESION)
    workspace.review(case, "Bo").save(2, state=State.ACCEPTED)
    for reader, cause in [(None, "Choose one reader"), ("Anne", "Choose from Ann, Bo")]:
        with pytest.raises(WorkspaceError, match=cause):
            export_masks(workspace, tmp_path / "out", reader=reader)
    export_masks(workspace, tmp_path / "out", reader="ann", reviewed_only=True)
    assert [path.name for path in (tmp_path / "out").glob("*.png")] == ["clip_frame0001_mask.png"]
    with pytest.raises(WorkspaceError, match="overwrites nothing"):
        export_masks(workspace, tmp_path / "out", reader="Bo")


def test_dicom_seg_is_written_for_stills_and_refused_for_clips(workspace, case, tmp_path):
    (still,) = add_scans(workspace, [get_testdata_file("examples_rgb_color.dcm")]).cases
    labels = np.zeros(still.shape[1:], int)
    labels[20:50, 30:90] = 1
    workspace.propose(still, {0: result(labels)}, model=MODEL)
    done = export_masks(workspace, tmp_path / "out", ["dicom-seg"])
    assert done.count == len(list((tmp_path / "out").rglob("*.dcm"))) == 1
    assert "NRRD" in done.failures[0]


@pytest.mark.parametrize("formats", [["png", "dicom-seg"], ["dicom-seg", "png"]])
def test_a_format_that_is_refused_does_not_cost_the_others(workspace, case, tmp_path, formats):
    done = export_masks(workspace, tmp_path / "out", formats)
    assert (done.count, len(done.failures)) == (1, 1)
    masks = [Image.open(tmp_path / "out" / row["mask"]) for row in table(tmp_path / "out" / "lesions.csv")]
    np.testing.assert_array_equal(masks, [block()] * 3)


def test_names_that_would_collide_are_kept_apart(workspace, tmp_path):
    for seed, name in enumerate(["a.png", "A.bmp", "aux/b.png"]):
        write_scan(tmp_path / "scans" / name, seed)
    for left, case in enumerate(add_scans(workspace, [tmp_path / "scans"]).cases):
        workspace.propose(case, {0: result(block(left))}, model=MODEL)
    export_masks(workspace, tmp_path / "out")
    names = [row["mask"] for row in table(tmp_path / "out" / "lesions.csv")]
    assert len({name.lower() for name in names}) == 3
    assert names[2] == "_aux/b_mask.png"
    for left, name in enumerate(names):
        np.testing.assert_array_equal(Image.open(tmp_path / "out" / name), block(left))


def test_a_workspace_with_its_scans_opens_anywhere(workspace, case, tmp_path):
    volume = SimpleITK.GetImageFromArray(np.arange(2 * 40 * 60, dtype=np.uint16).reshape(2, 40, 60))
    (tmp_path / "volumes").mkdir()
    SimpleITK.WriteImage(volume, tmp_path / "volumes" / "v.mhd")
    add_scans(workspace, [tmp_path / "volumes"])
    workspace.review(case, "Ann").save(0, block(30), State.ACCEPTED)
    (workspace.path / "held-out.json").write_text(json.dumps({"version": 1, "cases": [case.id]}))
    assert export_workspace(workspace, tmp_path / "out").failures == ()
    assert case.id in (tmp_path / "out" / "held-out.json").read_text()
    for folder in ("scans", "volumes", "study"):
        shutil.rmtree(tmp_path / folder)

    copy = Workspace.open((tmp_path / "out").rename(tmp_path / "far"))
    assert [copy.read_scan(each).frames[1].shape for each in copy.cases()] == [(40, 60)] * 2
    np.testing.assert_array_equal(copy.review(copy.case(case.id), "Ann").labels(0), block(30))
    assert copy.patient_key("17") == workspace.patient_key("17")
    assert not any(tmp_path.name.encode() in content for content in snapshot(copy.path).values())


def test_a_stopped_handover_is_not_taken_for_a_workspace(workspace, case, tmp_path):
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_workspace(workspace, tmp_path / "out", progress=stop)
    with pytest.raises(WorkspaceError, match="not a workspace"):
        Workspace.open(tmp_path / "out")


@pytest.mark.parametrize("export", [export_masks, export_workspace])
def test_a_full_disk_says_how_to_export_again(workspace, case, tmp_path, export):
    before = snapshot(workspace.path)
    full = mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))
    with full, pytest.raises(WorkspaceError, match=r"out is incomplete: No space left.*Delete that folder"):
        export(workspace, tmp_path / "out")
    assert snapshot(workspace.path) == before
    shutil.rmtree(tmp_path / "out")
    assert export(workspace, tmp_path / "out").count == 1
