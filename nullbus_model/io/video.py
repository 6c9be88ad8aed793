"""MP4 and AVI clips. They carry no calibration."""

from bisect import bisect_right
from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nullbus_model.errors import ScanError
from nullbus_model.io.frames import Frames
from nullbus_model.io.limits import MAX_FRAMES, check_size
from nullbus_model.scan import NOT_SQUARE_NOTICE, Scan

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer


def read(path: Path) -> Scan:
    with _open(path) as container:
        if not container.streams.video:
            raise ScanError(f"{path} has no picture in it. Export the clip again.")
        stream = container.streams.video[0]
        height, width = stream.codec_context.height, stream.codec_context.width
        check_size(path, (max(stream.frames, 1), height, width))
        stored = list(
            islice(
                ((p.pts, p.is_keyframe, p.is_discard) for p in container.demux(stream) if p.size),
                MAX_FRAMES + 1,
            )
        )
        shown = [(time, is_key) for time, is_key, is_trimmed in stored if not is_trimmed]
        check_size(path, (len(shown), height, width))
        # AVI records only the order of decoding, so where frames are reordered, their times are guesses.
        is_timed = not (container.format.name == "avi" and stream.codec_context.has_b_frames)
        notices = []
        if stream.sample_aspect_ratio not in (None, 0, 1):
            notices.append(NOT_SQUARE_NOTICE)
        if len(stored) < stream.frames and container.format.name != "avi":  # AVI counts dropped frames too
            notices.append(f"The clip was cut short: {len(stored)} of its {stream.frames} frames are there.")
        rate = stream.average_rate
    clip = _Clip(path, shown if is_timed else [])
    frames = Frames(path, len(shown), clip.frame)
    # Only a decoded frame tells how a phone's recording is to be turned.
    height, width = frames[0].shape[:2]
    clip.close()
    return Scan(
        path,
        frames,
        (len(shown), height, width),
        kind="still" if len(shown) == 1 else "clip",
        format="video",
        notices=tuple(notices),
        frame_interval_s=float(1 / rate) if rate else None,
    )


def _open(path: Path) -> "InputContainer":
    try:
        import av
    except ImportError:
        raise ScanError(f'{path} is a video. To read it, run: pip install "napari-nullbus[video]"') from None
    with path.open("rb") as file:
        is_avi = file.read(4) == b"RIFF"
    # A plain file of a named format: FFmpeg would otherwise follow playlists, and read "a:b.mp4" as a URL.
    return av.open(f"file:{path.absolute()}", "r", format="avi" if is_avi else "mov")


class _Clip:
    """Decodes onward from the last frame given, or from the key frame before the one asked for."""

    def __init__(self, path: Path, packets: list[tuple[int | None, bool]]) -> None:
        self._path = path
        times = sorted({time for time, _ in packets if time is not None})
        self._times = times if len(times) == len(packets) else []
        key_times = {time for time, is_key in packets if is_key}
        self._keys = sorted({0, *(index for index, time in enumerate(self._times) if time in key_times)})
        self._decoding: Generator[VideoFrame, None, None] | None = None
        self._next = 0

    def frame(self, index: int) -> NDArray[Any]:
        key = self._keys[bisect_right(self._keys, index) - 1]
        if self._decoding is None or not key <= self._next <= index:
            self.close()
            self._decoding, self._next = _decode(self._path, self._times[key:], seek=key > 0), key
        decoding, self._decoding = self._decoding, None  # after a failure, start afresh
        frame = next(islice(decoding, index - self._next, None), None)
        if frame is None:
            raise ScanError(f"{self._path} is damaged at or before frame {index}. Copy or export it again.")
        self._decoding, self._next = decoding, index + 1
        pixels = frame.to_ndarray(format="gray" if frame.format.name == "gray" else "rgb24")
        return np.rot90(pixels, round(frame.rotation / 90)).copy()

    def close(self) -> None:
        if self._decoding is not None:
            self._decoding.close()
        self._decoding = None


def _decode(path: Path, times: list[int], *, seek: bool) -> "Generator[VideoFrame, None, None]":
    """The frames at these times, or all without times. A lost one ends it, to keep the count true."""
    with _open(path) as container:
        stream = container.streams.video[0]
        if seek:
            container.seek(times[0], stream=stream)
        position = 0
        for frame in container.decode(stream):
            if not times or frame.pts == times[position]:
                yield frame
                position += 1
            if times and (position == len(times) or (frame.pts or 0) > times[position]):
                return
