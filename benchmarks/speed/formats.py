"""Time and peak memory of reading a clip in each format, and writing its mask. Each has a new process."""

import multiprocessing
import re
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import tifffile
from pydicom import Dataset, uid

from benchmarks.speed.figures import Figure, Run
from nullbus_model import read_scan
from nullbus_model.io.frames import Frames
from nullbus_model.io.masks import write_mask
from nullbus_model.io.volume import write_volume
from nullbus_model.phantom import speckle_phantom

SHAPE = (600, 800)
MASK_FOR = {".dcm": ".seg.nrrd", ".tif": ".tif", ".nrrd": ".seg.nrrd", ".nii.gz": ".nii.gz", ".mp4": ".tif"}


def write_clips(folder: Path, count: int) -> None:
    clip = np.broadcast_to(speckle_phantom(SHAPE)[0], (count, *SHAPE))
    dataset = Dataset()
    dataset.SOPClassUID, dataset.Modality = uid.UltrasoundMultiFrameImageStorage, "US"
    dataset.set_pixel_data(clip, "MONOCHROME2", 8)
    dataset.save_as(folder / "clip.dcm", enforce_file_format=True)
    tifffile.imwrite(folder / "clip.tif", clip, photometric="minisblack")
    for suffix in (".nrrd", ".nii.gz"):
        write_volume(folder / f"clip{suffix}", read_scan(folder / "clip.dcm"))
    with av.open(str(folder / "clip.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=25, height=SHAPE[0], width=SHAPE[1])
        for frame in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())


def go_through(path: Path, mask: Path, labels: np.ndarray) -> tuple[float, float]:
    """Milliseconds to read a frame, and the peak in MB once every frame is read and the mask written."""
    scan = read_scan(path)
    start = time.perf_counter()
    count = sum(1 for _ in scan.frames)
    frame_ms = 1000 * (time.perf_counter() - start) / count
    write_mask(mask, Frames(path, count, lambda _: labels.copy()), scan)
    # getrusage would report the peak of the parent, which held the whole clip.
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return frame_ms, int(peak_kb) / 1024


def clips(folder: Path, count: int) -> Iterator[Figure]:
    write_clips(folder, count)
    labels = speckle_phantom(SHAPE)[1]
    for suffix, mask in MASK_FOR.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            frame_ms, peak_mb = pool.apply(
                go_through, (folder / f"clip{suffix}", folder / f"mask{mask}", labels)
            )
        yield Figure(f"read a frame of {count}, {suffix}", frame_ms, "ms")
        yield Figure(f"peak memory, {count} frames of {suffix} to {mask}", peak_mb, "MB")


def figures(run: Run) -> Iterator[Figure]:
    for count in (30, 300):
        yield from clips(run.scratch, run.count(count))
