from pathlib import Path

import cv2
import pytest

from edgecaps_runtime.sources import gstreamer, parse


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
    monkeypatch.setattr(gstreamer, "has_gstreamer", lambda: False)
    message = cli.error("run", trained, "--source", "csi://0")
    assert all(text in message for text in ("GStreamer", "--system-site-packages"))


def test_a_jetson_decodes_in_hardware_first(monkeypatch):
    monkeypatch.setattr(gstreamer, "has_gstreamer", lambda: True)
    monkeypatch.setattr(parse, "is_jetson", lambda: True)
    h264, h265, software = parse.parse_source('rtsp://me:p@ss" ! x@127.0.0.1/a').routes
    assert 'location="rtsp://127.0.0.1/a" user-id="me" user-pw="p@ss\\" ! x"' in h264.target
    assert "h265parse ! nvv4l2decoder" in h265.target
    assert software.api == cv2.CAP_FFMPEG
    csi = parse.parse_source("csi://1?size=1920x1080&fps=60").routes[0].target
    assert "sensor-id=1 ! video/x-raw(memory:NVMM),width=1920,height=1080,framerate=60/1" in csi
