"""Folders of videos, named and tagged as recorders, action cameras, dash cameras and phones do it."""

import shutil
import subprocess
import time
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources.name_times import time_in_name
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.sources.start import start_of
from tests.helpers import program

EIGHT = datetime(2026, 3, 14, 7, tzinfo=timezone.utc).timestamp()  # 08:00 in Berlin
GOPRO = "-metadata:s:v", "handler_name=GoPro AVC"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        time.tzset()
        (tmp_path / "card").mkdir()
        yield tmp_path / "card"
    time.tzset()


def ffmpeg(*words):
    subprocess.run([program("ffmpeg"), "-v", "error", *map(str, words)], check=True)


def film(path, *tags, seconds=8, flags=()):
    """Each file has its own pictures, with a key frame every half second."""
    pictures = f"testsrc=s=64x48:r=10:d={seconds},hue=h={40 * len(list(path.parent.iterdir()))}"
    metadata = [word for tag in tags for word in ("-metadata", tag)]
    ffmpeg("-f", "lavfi", "-i", pictures, "-g", 5, "-movflags", "use_metadata_tags", *metadata, *flags, path)
    return path


def frames_of(path, fps=None):
    with closing(parse_source(str(path), fps)) as source:
        source.open()
        return list(iter(source.read, None))


def plan(folder):
    source = parse_source(str(folder))
    return [(part.stamp.path.stem, round(source.start.clock + part.offset - EIGHT, 2)) for part in source.parts]


@pytest.mark.parametrize(
    "name",
    [
        "ch01_20260314080000",
        "192.168.1.64_01_20260314080000123",
        "NVR_ch1_main_20260314080000_20260314081500",
        "RecM01_20260314_080000_081500_6D28808_1A468F9",
        "2026_0314_080000_001F",
        "NO20260314-080000-000123F",
        "260314_080000_001_FH",
        "2026-03-14_08-00-00-front",
        "REC_2026_03_14_08_00_00_F",
        "2026-03-14 at 8.00.00 AM",
        "2026-03-14_08-00",
        "2026-03-14T07-00-00Z",
        "2026-03-14_09-00-00+0200",
        "Yard 3-14-2026, 02.00.00 GMT-5",
        "14.03.2026 08.00.00",
        "PXL_20260314_070000123",
        "yard-1773471600.5-abc",
        "2026-03-14/08.00.00-08.15.00[R][0@0][0]",
    ],
)
def test_the_time_in_a_name(folder, name):
    assert time_in_name(folder / f"{name}.mp4")[0].timestamp() == EIGHT


@pytest.mark.parametrize(
    "name", ["GX010128", "VID-20260314-WA0001", "20260314_0001", "03-04-2026 08.00.00", "2026-03-14_08-00-00/1"]
)
def test_a_name_that_states_no_single_time(name):
    assert time_in_name(Path(f"{name}.mp4"))[0] is None


@given(st.from_regex(r"20[0-9_-]{10,18}(Z|PM|\+\d{4}| GMT-\d\d)?", fullmatch=True) | st.text())
def test_any_name_gives_a_usable_time_or_none(name):
    moment, _ = time_in_name(Path(f"{name}.mp4"))
    assert moment is None or abs(moment.timestamp()) < 5e9


@pytest.mark.parametrize(
    ("name", "tags", "flags"),
    [
        ("GH010001.MP4", ["creation_time=2026-03-14T08:00:00Z"], GOPRO),
        ("20260314_080000_NF.mp4", ["creation_time=2026-03-14T08:00:08Z"], ()),
        ("20260314_080000.mp4", ["creation_time=2026-03-20T19:30:00Z"], ()),
        ("VID_20260314_020000.mp4", ["creation_time=2026-03-14T07:00:09Z", "com.android.version=16"], ()),
        ("clip.mp4", ["creation_time=2026-03-14T07:00:08Z", "com.android.version=16"], ()),
        (
            "IMG_1.MOV",
            ["creation_time=2026-03-20T19:30:00Z", "com.apple.quicktime.creationdate=2026-03-14T09:00:00+0200"],
            (),
        ),
    ],
)
def test_each_maker_states_the_start_in_its_own_way(folder, name, tags, flags):
    file = film(folder / name, *tags, flags=flags)
    assert start_of(parse_source(str(file)), file, None).clock == EIGHT


def test_chapters_follow_each_other_and_a_copy_is_left_out(folder):
    for name, minute in ("GH010007", 0), ("GH010008", 1), ("GH020007", 0):
        film(folder / f"{name}.MP4", f"creation_time=2026-03-14T08:0{minute}:00Z", flags=GOPRO)
    shutil.copy(folder / "GH010007.MP4", folder / "GH010007 (1).MP4")
    assert plan(folder) == [("GH010007", 0), ("GH020007", 8), ("GH010008", 60)]


@pytest.mark.parametrize("exported", [False, True])
def test_files_without_usable_times_go_by_name_and_say_so(folder, caplog, exported):
    for second, name in enumerate(["10", "9"]):
        film(folder / f"{name}.mp4", *[f"creation_time=2026-03-20T19:30:0{second}Z"] * exported)
    assert [frame.timestamp for frame in frames_of(folder)] == pytest.approx(np.arange(160) / 10)
    assert [name for name, _ in plan(folder)] == ["9", "10"]
    assert "no usable times" in caplog.text


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (("20260314_080000_NF", "20260314_080001_NR"), "each camera a folder"),
        (("20260314_080000_ch1", "20260314_080000_ch2"), "each camera a folder"),
        (("20261025_023000", "20261025_023004"), "clocks repeat"),
        (("20260314_080000", "clip"), "state no time: clip.mp4"),
    ],
)
def test_an_unknown_order_is_refused(folder, names, cause):
    for name in names:
        film(folder / f"{name}.mp4")
    with pytest.raises(UserError, match=cause):
        parse_source(str(folder))


def test_files_that_are_cut_without_encoding_give_each_frame_once_at_its_time(folder):
    whole = film(folder.parent / "whole.mp4", seconds=20, flags=("-bf", 0))
    for start, end in (0, 3.5), (3.5, 7), (6.5, 11), (9.5, 13), (17, 20):
        ffmpeg("-ss", start, "-i", whole, "-t", end - start, "-c", "copy", folder / f"20260314_0800{int(start):02}.mp4")
    expected = [frame for frame in frames_of(whole) if not 12.95 < frame.timestamp < 16.95]
    frames = frames_of(folder)
    assert [frame.timestamp for frame in frames] == pytest.approx([frame.timestamp for frame in expected])
    assert all(np.array_equal(one.image, other.image) for one, other in zip(frames, expected, strict=True))


def test_a_time_lapse_has_the_times_of_its_filming(folder):
    file = film(folder / "lapse.mp4", "com.android.capture.fps=2", seconds=1)
    assert (frames_of(file)[-1].timestamp, frames_of(folder, 0.5)[-1].timestamp) == pytest.approx((4.5, 18))
