"""From what a user types after --source to a source."""

import os
import re
from pathlib import Path

import cv2

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_image
from edgecaps_runtime.sources import Source, gstreamer
from edgecaps_runtime.sources.capture import TIMEOUT_SECONDS, Capture, Route
from edgecaps_runtime.sources.stills import Stills
from edgecaps_runtime.system.addresses import redact, with_escaped_login
from edgecaps_runtime.system.machine import is_jetson
from edgecaps_runtime.types import Size

_MODE = r"(?:\?size=(?P<width>\d{2,4})x(?P<height>\d{2,4}))?"
_CAMERA = re.compile(rf"(?P<device>\d{{1,3}}|/dev/video\d+|/dev/v4l/[^?]+){_MODE}")
_CSI = re.compile(rf"csi://(?P<sensor>\d+){_MODE}(?:[?&]fps=(?P<fps>\d+))?")
_STREAM = re.compile(r"(rtsps?|https?)://")


def parse_source(text: str) -> Source:
    if found := _CAMERA.fullmatch(text):
        return _camera(found)
    if found := _CSI.fullmatch(text):
        pipeline = gstreamer.csi(int(found["sensor"]), _size(found) or Size(1280, 720), int(found["fps"] or 30))
        return _gstreamer(text, pipeline, "Check its ribbon cable and mode, and that nvargus-daemon runs.", live=True)
    if _STREAM.match(text):
        return _stream(text)
    if os.path.exists(text):
        return Stills(Path(text)) if os.path.isdir(text) or is_image(Path(text)) else video_file(text)
    if " ! " in text:
        live = re.search(r"filesrc|num-buffers", text) is None
        return _gstreamer(redact(text), gstreamer.completed(text, live=live), "Try it in gst-launch-1.0.", live=live)
    raise UserError(
        f"{redact(text)} does not exist. A source is a camera index, /dev/videoN, csi://N, an rtsp:// or http:// "
        "address, a GStreamer pipeline, a video file or a folder of frames."
    )


def _size(found: re.Match[str]) -> Size | None:
    return Size(int(found["width"]), int(found["height"])) if found["width"] else None


def _camera(found: re.Match[str]) -> Capture:
    device = found["device"]
    route = Route(int(device), cv2.CAP_ANY) if device.isdecimal() else Route(device, cv2.CAP_V4L2)
    advice = "Check that this camera is plugged in and free and that you are in the video group, or give a --source."
    return Capture(device, True, [route], advice, _size(found))


def _gstreamer(name: str, pipeline: str, advice: str, *, live: bool) -> Capture:
    if not gstreamer.has_gstreamer():
        raise UserError(
            f"{name} needs GStreamer, and this OpenCV was built without it, as pip's is. Run: pip uninstall "
            "opencv-python, and use JetPack's or your system's OpenCV through: python3 -m venv --system-site-packages"
        )
    return Capture(name, live, [Route(pipeline, cv2.CAP_GSTREAMER)], advice)


def _hardware_routes(candidates: list[str]) -> list[Route]:
    usable = is_jetson() and gstreamer.has_gstreamer()
    return [Route(pipeline, cv2.CAP_GSTREAMER) for pipeline in candidates if usable]


def _stream(address: str) -> Capture:
    routes = _hardware_routes(gstreamer.rtsp(address, TIMEOUT_SECONDS) if address.startswith("rtsp") else [])
    routes.append(Route(with_escaped_login(address), cv2.CAP_FFMPEG))
    return Capture(redact(address), True, routes, "Check the address, the login and that the camera is on.")


def video_file(name: str) -> Capture:
    path = os.path.abspath(name)  # or FFmpeg takes a colon in the name for a protocol
    routes = [*_hardware_routes([gstreamer.video_file(path)]), Route(path, cv2.CAP_FFMPEG)]
    return Capture(name, False, routes, "It is damaged or not a video; check that it plays.")
