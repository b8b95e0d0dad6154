from pathlib import Path
from unittest import mock

import cv2
import pytest

from edgecaps import UserError
from edgecaps_runtime.sources import parse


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


def test_a_jetson_decodes_in_hardware_first(monkeypatch):
    monkeypatch.setattr(parse, "is_jetson", lambda: True)
    hardware, software = parse.parse_source('rtsp://me:p@ss" ! x@127.0.0.1/a').routes
    assert 'location="rtsp://127.0.0.1/a" user-id="me" user-pw="p@ss\\" ! x" protocols=tcp' in hardware.pipeline
    assert software.name == "FFmpeg"
    csi = parse.parse_source("csi://1?size=1920x1080&fps=60").routes[0].pipeline
    assert "sensor-id=1 ! video/x-raw(memory:NVMM),width=1920,height=1080,framerate=60/1" in csi


@pytest.mark.parametrize("source", ["0", "/dev/video2?size=640x480"])
def test_a_usb_camera_goes_through_v4l2(source, monkeypatch):
    capture = mock.Mock(**{"open.return_value": False})
    monkeypatch.setattr(cv2, "VideoCapture", lambda: capture)
    with pytest.raises(UserError, match="did not open"):
        parse.parse_source(source).open()
    assert [call.args[1] for call in capture.open.call_args_list] == [cv2.CAP_V4L2]
