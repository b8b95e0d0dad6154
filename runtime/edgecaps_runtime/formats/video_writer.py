"""A writer of video files that play at the speed of filming.

A file can be played while it is still being written, and however the process ends.
"""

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
# With "zerolatency", the encoder outputs each frame at once, and buffers no frames.
_H264 = {"preset": "superfast", "tune": "zerolatency", "crf": "21"}


class VideoWriter:
    """An encoder for H.264, or for Motion JPEG in an .avi file.

    Frames are resized to the video's size, because a camera may reconnect with another size.
    """

    def __init__(self, path: Path, fps: float, size: Size) -> None:
        kind, rate = path.suffix.lower(), Fraction(fps).limit_denominator(1001)
        self._size = Size(*(side + side % 2 for side in size))  # Encoders need an even width and height.
        self._file = av.open(str(path.absolute()), "w", options=_CONTAINERS[kind] | {"flush_packets": "1"})
        codec, options = ("mjpeg", {"qmin": "3", "qmax": "3"}) if kind == ".avi" else ("libx264", _H264)
        self._stream = cast(av.VideoStream, self._file.add_stream(codec, rate, options))
        self._tick = 1 / rate if kind == ".avi" else Fraction(1, TICKS_PER_SECOND)
        encoder = self._stream.codec_context
        encoder.width, encoder.height = self._size
        encoder.pix_fmt = "yuvj420p" if kind == ".avi" else "yuv420p"
        self._stream.time_base = encoder.time_base = self._tick
        # Without this tag, a browser guesses the colour space from the frame size.
        encoder.colorspace = BT601
        self._duration = round(1 / rate / self._tick)
        self._began: float | None = None
        self._pts, self._key_frame_at = -1, 0.0

    def write(self, image: Array, time: float) -> None:
        if size_of(image) != self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        self._began = time if self._began is None else self._began
        frame, elapsed = av.VideoFrame.from_ndarray(image, "bgr24"), time - self._began
        frame.pts = self._pts = max(round(elapsed / self._tick), self._pts + 1)
        frame.time_base = self._tick
        if elapsed - self._key_frame_at >= KEY_FRAME_SECONDS:
            frame.pict_type, self._key_frame_at = av.video.frame.PictureType.I, elapsed
        self._mux(frame)

    def close(self) -> None:
        with self._file:
            self._mux(None)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._duration
            self._file.mux(packet)
