"""Video files that play at the speed of filming, while they are being written and however the process ends."""

from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2

from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

KEY_FRAME_SECONDS = 2.0
TICKS_PER_SECOND = 90_000
BT601 = 6

# An MP4 is written in fragments of half a second, and becomes a plain MP4 when it is closed.
_FRAGMENTS = {"movflags": "hybrid_fragmented+frag_keyframe+default_base_moof", "frag_duration": "500000"}
_CONTAINERS = {".mp4": _FRAGMENTS, ".mov": _FRAGMENTS, ".mkv": {"cluster_time_limit": "500"}, ".avi": {}}
# The codec, its pixel format and its options. With "zerolatency", the encoder holds no frame back.
_H264 = "libx264", "yuv420p", {"preset": "superfast", "tune": "zerolatency", "crf": "21"}
_MJPEG = "mjpeg", "yuvj420p", {"qmin": "3", "qmax": "3"}


class VideoWriter:
    """Writes H.264, or Motion JPEG in an .avi file."""

    def __init__(self, path: Path, fps: float, size: Size) -> None:
        suffix = path.suffix.lower()
        rate = Fraction(fps).limit_denominator(1001)
        self._size = Size(*(side + side % 2 for side in size))  # Encoders need an even width and height.
        self._file = av.open(str(path.absolute()), "w", options=_CONTAINERS[suffix] | {"flush_packets": "1"})
        codec, pixel_format, options = _MJPEG if suffix == ".avi" else _H264
        self._stream = cast(av.VideoStream, self._file.add_stream(codec, rate, options))
        self._tick = 1 / rate if suffix == ".avi" else Fraction(1, TICKS_PER_SECOND)
        encoder = self._stream.codec_context
        encoder.width, encoder.height = self._size
        encoder.pix_fmt = pixel_format
        encoder.colorspace = BT601  # Without this tag, a browser guesses the colour space from the frame size.
        self._stream.time_base = encoder.time_base = self._tick
        self._duration = round(1 / rate / self._tick)
        self._began: float | None = None
        self._pts = -1
        self._key_frame_at = 0.0

    def write(self, image: Array, time: float) -> None:
        if size_of(image) != self._size:  # A camera may reconnect with another size.
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        if self._began is None:
            self._began = time
        elapsed = time - self._began
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts = self._pts = max(round(elapsed / self._tick), self._pts + 1)
        frame.time_base = self._tick
        if elapsed - self._key_frame_at >= KEY_FRAME_SECONDS:
            frame.pict_type = av.video.frame.PictureType.I
            self._key_frame_at = elapsed
        self._mux(frame)

    def close(self) -> None:
        with self._file:
            self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._duration
            self._file.mux(packet)
