import sys

import av
import numpy as np
import pytest

from nullbus_model import read_scan
from nullbus_model.errors import ScanError
from tests.io.samples import IMAGE, write_video

FRAMES = [np.roll(IMAGE, shift, axis=1) for shift in range(40)]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"g": "12", "bf": "3"}),
        ("a.mp4", "libx264", {"x264-params": "keyint=10:open-gop=1:bframes=3:b-adapt=0"}),
        ("a.avi", "libx264", {"g": "12", "bf": "3"}),
        ("a.avi", "mpeg4", {"g": "12", "bf": "2"}),
        ("a.avi", "mpeg4", {"g": "12"}),
        ("乳腺 ü.avi", "mjpeg", {"pixel_format": "yuvj420p"}),
    ],
)
def test_any_frame_in_any_order_is_the_one_that_playing_gives(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, FRAMES, codec, **options)
    with av.open(str(path)) as container:
        played = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    scan = read_scan(path)
    assert (scan.shape, scan.kind, scan.spacing_mm, scan.frame_interval_s) == (
        (40, *IMAGE.shape),
        "clip",
        None,
        0.04,
    )
    assert scan.notices == ()
    for index in [*np.random.default_rng(0).permutation(40), *range(40)]:
        np.testing.assert_array_equal(scan.frames[index], played[index])


def test_a_lossless_grey_clip_is_exact(tmp_path):
    scan = read_scan(write_video(tmp_path / "a.avi", FRAMES[:4], "ffv1", pixel_format="gray"))
    np.testing.assert_array_equal(np.asarray(scan.frames), FRAMES[:4])


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_tags_in_a_windows_code_page_do_no_harm(tmp_path, name):
    path = write_video(tmp_path / name, FRAMES[:3])
    clean, content = np.asarray(read_scan(path).frames), path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", "Läuf".encode("cp1252")))
    np.testing.assert_array_equal(np.asarray(read_scan(path).frames), clean)


def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", FRAMES[:2])
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ScanError, match=r"pip install \"napari-nullbus\[video\]\""):
        read_scan(path)


def remux(source, target, *, rotation=0, **options):
    with av.open(str(source)) as old, av.open(str(target), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        stream.set_display_rotation(rotation)
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


def test_a_phones_recording_is_turned_upright(tmp_path):
    plain = write_video(tmp_path / "a.mp4", FRAMES[:3])
    scan = read_scan(remux(plain, tmp_path / "a.mov", rotation=90))
    assert scan.shape == (3, *IMAGE.shape[::-1])
    np.testing.assert_array_equal(scan.frames[1], np.rot90(read_scan(plain).frames[1]))


def test_a_download_that_stopped_early_says_so(tmp_path):
    path = remux(write_video(tmp_path / "a.mp4", FRAMES), tmp_path / "b.mp4", movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "of its 40 frames" in read_scan(path).notices[0]
