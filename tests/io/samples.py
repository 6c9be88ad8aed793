"""Small files for the readers' tests. Nothing is square or symmetric, so a flip or a swap shows."""

import av
import numpy as np
from pydicom import Dataset, uid

from nullbus_model.phantom import speckle_phantom

HEIGHT, WIDTH = 48, 64
IMAGE = speckle_phantom((HEIGHT, WIDTH))[0]
SEPIA = np.rint(IMAGE[..., None] * np.array([1, 0.85, 0.6])).astype(np.uint8)
CLIP = np.stack([np.roll(IMAGE, 3 * shift, axis=1) for shift in range(5)])

LABELS = np.zeros((HEIGHT, WIDTH), np.uint16)
LABELS[4:20, 6:12] = LABELS[16:20, 6:30] = 2
LABELS[30:44, 50:64] = 7
CLIP_LABELS = np.stack([LABELS, LABELS * 0, LABELS * (LABELS == 2), np.roll(LABELS, 2, axis=0), LABELS * 0])


def region(box=(4, 8, 44, 60), spacing_cm=(0.006, 0.008), *, spatial_format=1, data_type=1, units=(3, 3)):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType = spatial_format, data_type
    item.RegionLocationMinY0, item.RegionLocationMinX0 = box[:2]
    item.RegionLocationMaxY1, item.RegionLocationMaxX1 = box[2] - 1, box[3] - 1
    item.PhysicalUnitsYDirection, item.PhysicalUnitsXDirection = units
    item.PhysicalDeltaY, item.PhysicalDeltaX = spacing_cm
    return item


def ultrasound(pixels=IMAGE, photometric="MONOCHROME2", *, regions=(), bits=None, **elements):
    dataset = Dataset()
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    is_clip = "NumberOfFrames" in dataset
    dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage if is_clip else uid.UltrasoundImageStorage
    dataset.Modality, dataset.PatientName, dataset.PatientID = "US", "Doe^Jane", "MRN-4711"
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    if regions:
        dataset.SequenceOfUltrasoundRegions = list(regions)
    dataset.update(elements)
    return dataset


def save(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_video(path, frames, codec="mpeg4", *, pixel_format="yuv420p", **options):
    with path.open("wb") as file, av.open(file, "w", format=path.suffix[1:]) as container:
        stream = container.add_stream(codec, rate=25, options=options)
        codec_context = stream.codec_context
        codec_context.height, codec_context.width = frames[0].shape
        codec_context.pix_fmt, codec_context.thread_count = pixel_format, 1
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())
    return path
