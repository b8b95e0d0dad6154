"""Anything that cv2.VideoCapture opens."""

import logging
import threading
from dataclasses import dataclass, field

import cv2

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import DEFAULT_FPS, Array, Size

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5.0
OPENCV_VERSION = tuple(int(part) for part in cv2.__version__.split(".")[:2])


@dataclass
class Route:
    """One way to open a source."""

    target: str | int = field(repr=False)
    api: int
    _attempt: threading.Thread | None = None

    def connect(self) -> cv2.VideoCapture | None:
        """On a thread that can be left behind: OpenCV waits for ever on a pipeline that lacks an element."""
        if self._attempt and self._attempt.is_alive():
            return None
        made: list[cv2.VideoCapture] = []
        self._attempt = threading.Thread(
            target=lambda: made.append(cv2.VideoCapture(self.target, self.api, _parameters(self.api))), daemon=True
        )
        self._attempt.start()
        self._attempt.join(3 * TIMEOUT_SECONDS)
        return made[0] if made and made[0].isOpened() else None


@dataclass
class Capture:
    name: str
    live: bool
    routes: list[Route]  # tried in order
    advice: str
    size: Size | None = None
    fps: float = DEFAULT_FPS
    _video: cv2.VideoCapture | None = None

    def open(self) -> None:
        for route in self.routes:
            if video := route.connect():
                break
        else:
            raise UserError(f"Cannot open {self.name}. {self.advice}")
        if route.api != self.routes[0].api:
            log.warning("%s: the hardware decoder did not start, so the CPU decodes it.", self.name)
        if self.size:
            self._request_size(video, self.size)
        if self.name.startswith("http") and video.get(cv2.CAP_PROP_FRAME_COUNT) > 0:
            self.live = False  # a file on a web server
        fps = video.get(cv2.CAP_PROP_FPS)
        self._video, self.fps = video, fps if 0 < fps <= 1000 else DEFAULT_FPS

    def read(self) -> Array | None:
        found, image = self._video.read() if self._video else (False, None)
        if not found or image is None:
            return None
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image

    def close(self) -> None:
        if self._video:
            self._video.release()
        self._video = None

    def _request_size(self, video: cv2.VideoCapture, size: Size) -> None:
        video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # raw USB video is slow at large sizes
        video.set(cv2.CAP_PROP_FRAME_WIDTH, size.width)
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, size.height)
        given = Size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        if given != size:
            log.warning("%s has no %s mode and gives %s.", self.name, size, given)


def _parameters(api: int) -> list[int]:
    """A backend refuses to open when it is given a parameter that it does not know."""
    parameters, is_recent = [], OPENCV_VERSION >= (4, 8)
    if api == cv2.CAP_FFMPEG or (api == cv2.CAP_GSTREAMER and is_recent):
        milliseconds = int(TIMEOUT_SECONDS * 1000)
        parameters += [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, milliseconds, cv2.CAP_PROP_READ_TIMEOUT_MSEC, milliseconds]
    if api == cv2.CAP_FFMPEG and is_recent:  # leave the loop a core; and each decoding thread holds a frame back
        parameters += [cv2.CAP_PROP_N_THREADS, min(max(usable_cores() - 1, 1), 3)]
    return parameters
