"""Streams through OpenCV's FFmpeg, and USB cameras through its V4L2."""

import logging
import sys
import time

import cv2

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import STALL_SECONDS, Decoded
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Size

log = logging.getLogger(__name__)

OPENCV_VERSION = tuple(int(part) for part in cv2.__version__.split(".")[:2])


class _OpenCvRoute:
    live = True

    def __init__(self, *, stamped: bool = True) -> None:
        """For a stream that has no timestamps, FFmpeg makes some up."""
        self.fps, self._video, self._stamped = 0.0, cv2.VideoCapture(), stamped
        self._is_running = False

    def read(self) -> Decoded | None:
        began, was_running, self._is_running = time.monotonic(), self._is_running, True
        found, image = self._video.read()
        if not found or image is None:
            return None
        # At its timeout, OpenCV hands out what the decoder still held.
        if was_running and time.monotonic() - began > STALL_SECONDS:
            raise UserError(f"no frame came for {STALL_SECONDS} seconds")
        timestamp = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._stamped else None
        return Decoded(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image, timestamp)

    def close(self) -> None:
        self._video.release()

    def _open(self, target: str | int, api: int, parameters: list[int]) -> None:
        if not self._video.open(target, api, parameters):
            raise UserError("it did not open")
        self.fps, self._is_running = self._video.get(cv2.CAP_PROP_FPS), False


class StreamRoute(_OpenCvRoute):
    name = "FFmpeg"

    def __init__(self, target: str, *, stamped: bool = True) -> None:
        super().__init__(stamped=stamped)
        self._target = target

    def open(self) -> None:
        milliseconds = 1000 * STALL_SECONDS
        parameters = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, milliseconds, cv2.CAP_PROP_READ_TIMEOUT_MSEC, milliseconds]
        if OPENCV_VERSION >= (4, 8):  # leave the loop a core; and each decoding thread holds a frame back
            parameters += [cv2.CAP_PROP_N_THREADS, min(max(usable_cores() - 1, 1), 3)]
        self._open(self._target, cv2.CAP_FFMPEG, parameters)
        self._video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # not every OpenCV turns a rotated video by default


class UsbRoute(_OpenCvRoute):
    # Left to choose, JetPack's OpenCV takes GStreamer, which cannot ask for MJPEG.
    name, _api = ("V4L2", cv2.CAP_V4L2) if sys.platform == "linux" else ("OpenCV", cv2.CAP_ANY)

    def __init__(self, device: str, size: Size | None) -> None:
        super().__init__()
        self._device, self._size = device, size

    def open(self) -> None:
        self._open(int(self._device) if self._device.isdecimal() else self._device, self._api, [])
        if self._size:
            self._request_size(self._size)

    def _request_size(self, size: Size) -> None:
        video = self._video
        video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw USB video is slow at large sizes
        video.set(cv2.CAP_PROP_FRAME_WIDTH, size.width)
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, size.height)
        self.fps = video.get(cv2.CAP_PROP_FPS)
        given = Size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        if given != size:
            log.warning("%s has no %s mode and gives %s.", self._device, size, given)
