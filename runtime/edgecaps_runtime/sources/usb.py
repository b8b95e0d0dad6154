"""USB cameras, through OpenCV's V4L2."""

import logging
import sys

import cv2

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import Decoded, DecodedFrames, GeneratorSource
from edgecaps_runtime.types import Size

log = logging.getLogger(__name__)


class UsbRoute(GeneratorSource):
    # By default, JetPack's OpenCV would use GStreamer, through which OpenCV cannot ask the camera for MJPEG.
    name, _api = ("V4L2", cv2.CAP_V4L2) if sys.platform == "linux" else ("OpenCV", cv2.CAP_ANY)
    live = True

    def __init__(self, device: str, size: Size | None) -> None:
        self.fps = 0.0
        self._device = device
        self._size = size

    def frames(self) -> DecodedFrames:
        video = cv2.VideoCapture()
        try:
            if not video.open(int(self._device) if self._device.isdecimal() else self._device, self._api):
                raise UserError("it did not open")
            if self._size:
                self._request_size(video, self._size)
            self.fps = video.get(cv2.CAP_PROP_FPS)
            while (image := video.read()[1]) is not None:
                timestamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield Decoded(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image, timestamp)
        finally:
            video.release()

    def _request_size(self, video: cv2.VideoCapture, size: Size) -> None:
        video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # Uncompressed video is slow at large sizes.
        video.set(cv2.CAP_PROP_FRAME_WIDTH, size.width)
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, size.height)
        given = Size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        if given != size:
            log.warning("%s has no %s mode and gives %s.", self._device, size, given)
