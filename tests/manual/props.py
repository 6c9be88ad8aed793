"""The files and folders that examples take for granted, made of phantoms when one first names them."""

import shutil
from pathlib import Path

import pandas as pd

from nullbus_model.phantom import PHANTOM_SPACING_MM, speckle_phantom
from nullbus_model.workspace import State, Workspace, add_scans
from tests.io import samples
from tests.manual.pages import ROOT
from tests.training.tiny import phantom, save, save_pair
from tests.workspace.studies import MODEL, result

IMAGE, LABELS = speckle_phantom()
# The tiny model was trained on lower seeds, and is never scored on what it has seen.
_BREAST = {f"case{seed}": seed for seed in range(100, 106)}
_BUSI = {f"benign ({seed})": seed for seed in range(106, 111)}
_DESCRIPTORS = "Tissue_composition Signs Margin Echogenicity Posterior_features Halo Calcifications"


def _dicom(path):
    pane = samples.region((0, 0, *IMAGE.shape), [size / 10 for size in PHANTOM_SPACING_MM])
    samples.save(samples.ultrasound(IMAGE, regions=[pane]), path)


def _scans(folder, seeds=range(120, 123)):
    return [save(folder / f"{seed}.png", phantom(seed)[0]) for seed in seeds]


def _workspace(folder, seeds=range(120, 123), reader=None):
    workspace = Workspace.create(folder)
    cases = add_scans(workspace, _scans(folder.with_name(f"scans of {folder.name}"), seeds)).cases
    for case, seed in zip(cases, seeds, strict=True):
        workspace.propose(case, {0: result(phantom(seed)[1])}, model=MODEL)
        if reader:
            workspace.review(case, reader).save(0, state=State.ACCEPTED)


def _public_sets(folder):
    busi, rows = folder / "BUSI" / "Dataset_BUSI_with_GT", []
    for name, seed in _BUSI.items():
        save_pair(busi / "benign" / f"{name}.png", busi / "benign" / f"{name}_mask.png", seed)
    for name, seed in _BREAST.items():
        save_pair(folder / "BrEaST" / f"{name}.png", folder / "BrEaST" / f"{name}_tumor.png", seed)
        files = {"Image_filename": f"{name}.png", "Mask_tumor_filename": f"{name}_tumor.png"}
        about = {
            "CaseID": seed,
            "Classification": "benign",
            "Pixel_size": 0.008,
            "BIRADS": 3,
            "Shape": "oval",
        }
        rows.append(dict.fromkeys(["Mask_other_filename", *_DESCRIPTORS.split()], "") | files | about)
    pd.DataFrame(rows).to_excel(folder / "BrEaST" / "BrEaST-Lesions-USG-clinical-data.xlsx", index=False)


def _predictions(folder):
    for name, seed in (_BREAST | _BUSI).items():
        save(folder / f"{name}.png", phantom(seed)[1])


PROPS = {
    "scan.png": lambda path: save(path, IMAGE),
    "scan.dcm": _dicom,
    "IM0001": _dicom,
    "scans": _scans,
    "more-scans": lambda folder: _scans(folder, range(130, 132)),
    "study": _workspace,
    "my-workspace": lambda folder: _workspace(folder, range(140, 146), "Ann"),
    "data": _public_sets,
    "DATA": _public_sets,
    "PREDICTIONS": _predictions,
}


def provide(words):
    """Make each of these that is missing, and is a prop or a file of the checkout. An output is neither."""
    for before, word in zip(["", *words], words, strict=False):
        path = Path(word)
        if before in ("--out", "-o") or path.exists():
            continue
        if str(path) in PROPS:
            PROPS[str(path)](path)
        elif path.parts[1:] and ".." not in path.parts and (ROOT / path).is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / path, path)
