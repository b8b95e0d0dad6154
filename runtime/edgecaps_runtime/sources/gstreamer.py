"""GStreamer pipelines for a Jetson's camera port and its hardware decoder."""

import re

import cv2

from edgecaps_runtime.system.addresses import split_login
from edgecaps_runtime.types import Size

_TO_BGR = "videoconvert ! video/x-raw,format=BGR"
_FROM_NVMM = f"nvvidconv ! video/x-raw,format=BGRx ! {_TO_BGR}"
_NEWEST_FRAME = "appsink drop=true max-buffers=1 sync=false"
_EVERY_FRAME = "appsink max-buffers=4 sync=false"


def has_gstreamer() -> bool:
    return re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()) is not None


def quoted(text: str) -> str:
    """A property's value that cannot end its stage, whatever it holds."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def csi(sensor: int, size: Size, fps: int) -> str:
    mode = f"video/x-raw(memory:NVMM),width={size.width},height={size.height},framerate={fps}/1,format=NV12"
    return f"nvarguscamerasrc sensor-id={sensor} ! {mode} ! {_FROM_NVMM} ! {_NEWEST_FRAME}"


def rtsp(address: str, timeout: float) -> list[str]:
    """One pipeline for each codec that the camera may send."""
    bare, user, password = split_login(address)
    login = f" user-id={quoted(user)} user-pw={quoted(password or '')}" if user is not None else ""
    source = f"rtspsrc location={quoted(bare)}{login} latency=200 tcp-timeout={int(timeout * 1e6)}"
    return [
        f"{source} ! rtp{codec}depay ! {codec}parse ! nvv4l2decoder ! {_FROM_NVMM} ! {_NEWEST_FRAME}"
        for codec in ("h264", "h265")
    ]


def video_file(path: str) -> str:
    return f"filesrc location={quoted(path)} ! parsebin ! nvv4l2decoder ! {_FROM_NVMM} ! {_EVERY_FRAME}"


def completed(pipeline: str, *, live: bool) -> str:
    """A user's pipeline, with the ending that OpenCV needs if it lacks one."""
    if "appsink" in pipeline:
        return pipeline
    return f"{pipeline} ! {_TO_BGR} ! {_NEWEST_FRAME if live else _EVERY_FRAME}"
