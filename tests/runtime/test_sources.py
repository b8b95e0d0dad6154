import time
from functools import partial
from pathlib import Path

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecaps import UserError
from edgecaps_runtime import addresses
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.motion import MotionDetector
from edgecaps_runtime.loop import Loop
from edgecaps_runtime.sinks.recording import Recording
from edgecaps_runtime.sources import parse, pipelines
from edgecaps_runtime.view import Naming
from tests.helpers import read_events, save_image
from tests.runtime.scenes import Kept, Script, picture

ONE_BOX = partial(FixedDetector, [(10, 10, 30, 30)])


@pytest.mark.parametrize("live", [True, False])
def test_a_slow_loop_gets_a_cameras_newest_frame_and_every_frame_of_a_file(live):
    source = Script([picture()] * 12, live=live, pause=0.002)
    loop = Loop([source], ONE_BOX, None, Naming())

    def fall_behind(result):
        while live and not loop.stats.feeds[0].problem:  # until the camera has given all twelve
            time.sleep(0.01)
        if result.frame.index == 11:
            loop.stop.set()

    kept = Kept(fall_behind)
    summary = loop.run([kept]).summary()
    indices = [result.frame.index for result in kept]
    assert indices[-1] == 11
    assert len(indices) <= 2 if live else indices == list(range(12))
    assert summary["dropped"] == 12 - len(indices)


def test_after_a_reconnect_at_another_size_all_carries_on():
    def passing(scale):
        frames = [picture()] * 8 + [picture((20 + 2 * n, 50, 30 + 2 * n, 60)) for n in range(15)]
        return [cv2.resize(frame, None, fx=scale, fy=scale) for frame in frames]

    source = Script([*passing(1), None, UserError("down"), *passing(1.5)], live=True, pause=0.03)
    loop, recording = Loop([source], MotionDetector, None, Naming()), Recording([Path("out.mp4")])
    kept = Kept(lambda result: result.frame.index == 45 and loop.stop.set())
    stats = loop.run([kept, recording])
    recording.close()
    assert stats.feeds[0].reconnects == 1
    assert {(len(r.frame.image), found.track) for r in kept for found in r.objects} == {(240, 1), (360, 2)}
    assert cv2.VideoCapture("out.mp4").get(cv2.CAP_PROP_FRAME_COUNT) >= len(kept)


def test_a_dead_camera_holds_up_no_other_but_alone_is_an_error():
    sources = [Script([], live=True, name="dead"), Script([picture()] * 20)]
    assert Loop(sources, ONE_BOX, None, Naming()).run([], max_frames=20).frames == 20
    with pytest.raises(UserError, match="Cannot open dead"):
        Loop(sources[:1], ONE_BOX, None, Naming()).run([])


def test_several_sources_share_a_run(cli, trained, film):
    for number in 10, 2, 1:
        save_image(Path(f"frames/{number}.png"), picture()[: 100 + number])
    Path("frames/3.png").touch()
    sources = "--source", film.path, "--source", "frames"
    outcome = cli(
        "run", trained, *sources, "--detector", "fixed", "--box", "0,0,20,999", "--events", "e", "--record", "r.mp4"
    )
    stills = [event["objects"][0] for event in read_events("e") if event["source"] == "frames"]
    assert "3.png" in outcome.err
    assert len(read_events("e")) == 133
    assert {event["objects"][0]["track"] for event in read_events("e")} == {1, 2, 3, 4}  # a new size starts afresh
    assert [found["box"][3] for found in stills] == [101, 102, 110]
    assert [cv2.VideoCapture(f"r-{n}.mp4").get(cv2.CAP_PROP_FRAME_COUNT) for n in (0, 1)] == [130, 3]


@pytest.mark.parametrize(
    ("source", "cause"),
    [("missing.mp4", "does not exist"), ("text.mp4", "not a video"), ("/dev/video99", "plugged in")],
)
def test_a_wrong_source_is_named_and_replaces_no_output(cli, trained, source, cause):
    Path("text.mp4").write_text("not a video")
    message = cli.error("run", trained, "--source", source, "--events", "text.mp4" if source != "text.mp4" else "e")
    assert cause in message.splitlines()[-1]
    assert len(message.splitlines()) == 2
    assert Path("text.mp4").read_text() == "not a video"


def test_csi_without_gstreamer_names_the_fix(cli, trained, monkeypatch):
    monkeypatch.setattr(pipelines, "has_gstreamer", lambda: False)
    message = cli.error("run", trained, "--source", "csi://0")
    assert all(text in message for text in ("GStreamer", "--system-site-packages"))


def test_a_jetson_decodes_in_hardware_first(monkeypatch):
    monkeypatch.setattr(pipelines, "has_gstreamer", lambda: True)
    monkeypatch.setattr(parse, "is_jetson", lambda: True)
    h264, h265, software = parse.parse_source('rtsp://me:p@ss" ! x@127.0.0.1/a').routes
    assert 'location="rtsp://127.0.0.1/a" user-id="me" user-pw="p@ss\\" ! x"' in h264.target
    assert "h265parse ! nvv4l2decoder" in h265.target
    assert software.api == cv2.CAP_FFMPEG
    csi = parse.parse_source("csi://1?size=1920x1080&fps=60").routes[0].target
    assert "sensor-id=1 ! video/x-raw(memory:NVMM),width=1920,height=1080,framerate=60/1" in csi


@given(st.from_regex(r"[a-z@#:/?!& =]{1,12}", fullmatch=True))
def test_any_password_is_escaped_and_hidden(password):
    address = f"rtsp://admin:{password}@camera:554/live"
    assert addresses.redact(address) == "rtsp://camera:554/live"
    assert addresses.split_login(addresses.with_escaped_login(address)) == ("rtsp://camera:554/live", "admin", password)


def test_secrets_in_queries_and_pipelines_are_hidden():
    assert addresses.redact("http://camera/v?user=a&password=p#1&n=2") == "http://camera/v?user=a&password=***&n=2"
    assert addresses.redact('rtspsrc user-pw="a b" ! fakesink') == "rtspsrc user-pw=*** ! fakesink"
    assert "ss" not in addresses.redact("http://camera:80/v?pwd=p@ss")
