"""The parser that turns the text after --source into a source."""

import os
import re
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_image, is_junk, natural_order
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.capture import Capture
from edgecaps_runtime.sources.gstreamer import pipelines
from edgecaps_runtime.sources.gstreamer.route import GStreamerRoute
from edgecaps_runtime.sources.stills import Stills
from edgecaps_runtime.sources.usb import UsbRoute
from edgecaps_runtime.sources.video_folder import VideoFolder
from edgecaps_runtime.system.addresses import VARIABLE, redact, with_escaped_login, with_variables
from edgecaps_runtime.system.files import content_key, sha256
from edgecaps_runtime.system.machine import is_jetson
from edgecaps_runtime.types import DEFAULT_FPS, Size

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv"}
VIDEO_SUFFIXES |= {".m2ts", ".asf", ".h264", ".264", ".h265", ".265", ".hevc", ".dav", ".3gp"}
MAX_THUMBNAILS = 3  # for each video. A folder with more images than that is one of frames.
_MODE = r"(?:\?size=(?P<width>\d{2,4})x(?P<height>\d{2,4}))?"
_CAMERA = re.compile(rf"(?P<device>\d{{1,3}}|/dev/video\d+|/dev/v4l/[^?]+){_MODE}")
_CSI = re.compile(rf"csi://(?P<sensor>\d+){_MODE}(?:[?&]fps=(?P<fps>\d+))?")
_STREAM = re.compile(r"(rtsps?|https?)://")


def parse_source(typed: str, fps: float | None = None) -> Source:
    """`fps` is the rate at which a file or a folder was filmed."""
    text = with_variables(typed)
    if found := _CAMERA.fullmatch(text):
        return _usb(found)
    if found := _CSI.fullmatch(text):
        return _csi(found)
    if _STREAM.match(text):
        return _stream(text)
    if os.path.exists(text):
        return _files(text, fps)
    if " ! " in typed:
        return _pipeline(typed)
    if " ! " in text and VARIABLE.fullmatch(typed):
        return _pipeline(text)
    raise UserError(
        f"{redact(typed)} does not exist. A source is a camera index, /dev/videoN, csi://N, an rtsp:// or http:// "
        "address, a GStreamer pipeline, a video file, or a folder of videos or of frames."
    )


def _files(name: str, fps: float | None) -> Source:
    path = Path(name)
    if videos := recording_in(path):
        return VideoFolder(videos, lambda file: video_file(str(file), fps), fps)
    return Stills(path, fps or DEFAULT_FPS) if path.is_dir() or is_image(path) else video_file(name, fps)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def recording_in(folder: Path) -> list[Path]:
    """Returns the videos of a folder that is one camera's recording, and nothing for any other path."""
    files = [file for file in folder.iterdir() if not is_junk(file.name)] if os.path.isdir(folder) else []
    videos = sorted((file for file in files if is_video(file) and file.is_file()), key=natural_order)
    return videos if sum(map(is_image, files)) <= MAX_THUMBNAILS * len(videos) else []


def file_of(typed: str) -> Path | None:
    """Returns the video, image or folder that a source names, or None for any other kind of source."""
    text = with_variables(typed)
    return Path(text).resolve() if os.path.exists(text) and not _CAMERA.fullmatch(text) else None


def key_of(video: Path) -> str:
    """Returns a digest that identifies a video, or a folder of frames, by its content.

    A folder of videos is known by its first, so that it stays the same recording as it grows.
    """
    if videos := [file for file in recording_in(video) if file.stat().st_size]:
        return sha256(f"folder {content_key(videos[0])}".encode())[:16]
    files = sorted(filter(is_image, video.iterdir())) if video.is_dir() else [video]
    return sha256("".join(content_key(file) for file in files if file.is_file()).encode())[:16]


def _size(found: re.Match[str]) -> Size | None:
    return Size(int(found["width"]), int(found["height"])) if found["width"] else None


def _usb(found: re.Match[str]) -> Capture:
    advice = "Check that this camera is plugged in and free and that you are in the video group, or give a --source."
    return Capture(found["device"], [UsbRoute(found["device"], _size(found))], advice)


def _csi(found: re.Match[str]) -> Capture:
    pipeline = pipelines.csi(int(found["sensor"]), _size(found) or Size(1280, 720), int(found["fps"] or 30))
    advice = "Check its ribbon cable, that nvargus-daemon runs, and its mode, as in 'csi://0?size=3280x2464&fps=21'."
    return Capture(found[0], [GStreamerRoute(pipeline, live=True)], advice)


def _pipeline(text: str) -> Capture:
    live = re.search(r"filesrc|num-buffers", text) is None
    route = GStreamerRoute(pipelines.completed(pipelines.with_values(text), live=live), live=live)
    return Capture(redact(text), [route], "Try it in gst-launch-1.0.")


def _stream(address: str) -> Source:
    # PyAV is imported late, which saves memory with a USB or CSI camera.
    from edgecaps_runtime.sources.http import HttpSource
    from edgecaps_runtime.sources.pyav import FFmpegRoute

    advice = "Check the address, the login and that the camera is on."
    if address.startswith("http"):
        return HttpSource(redact(address), with_escaped_login(address), advice)
    hardware = [GStreamerRoute(pipelines.rtsp(address), live=True)] if is_jetson() else []
    return Capture(redact(address), [*hardware, FFmpegRoute(with_escaped_login(address), live=True)], advice)


def video_file(name: str, fps: float | None = None) -> Capture:
    from edgecaps_runtime.sources.video_file import VideoFile

    path = os.path.abspath(name)  # In a relative path, FFmpeg would take a colon for the end of a protocol's name.
    hardware = [GStreamerRoute(pipelines.video_file(path), live=False)] if is_jetson() else []
    return VideoFile(name, path, hardware, fps=fps)
