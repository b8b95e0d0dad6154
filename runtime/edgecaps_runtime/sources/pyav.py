"""Decoding with PyAV, which unlike OpenCV continues after damaged data and gives each frame's timestamp."""

import itertools
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Colorspace

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import FIRST_FRAME_SECONDS, STALL_SECONDS, Decoded
from edgecaps_runtime.sources.containers import Timing, frame_rate, is_deep_grey, open_video, reason_of
from edgecaps_runtime.sources.deinterlacing import deinterlaced
from edgecaps_runtime.sources.hdr import HLG, PQ, to_sdr
from edgecaps_runtime.sources.stretch import SAMPLES, Stretch
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Array

MAX_BAD_READS = 1000  # After this many failed reads in a row, the video is taken to have ended.
MAX_PIXEL_ASPECT = 8  # A header that states more than this, or less than its inverse, is taken to be wrong.
UNSPECIFIED_COLORSPACE = 2
MAX_SD_LINES = 576
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


class FFmpegRoute:
    name = "FFmpeg"

    def __init__(self, target: str, *, live: bool = False) -> None:
        self.live = live
        self.fps = 0.0
        self.is_damaged = False
        self._target = target
        self._opened = ExitStack()
        self._stretch: Stretch | None = None

    def open(self) -> None:
        container = self._opened.enter_context(open_video(self._target, live=self.live))
        self._stream = container.streams.video[0]
        self.fps = frame_rate(container)
        self.is_damaged = False
        self._lost = 0
        # Threads are limited, because the loop needs one core and each decoding thread delays the output by a frame.
        self._stream.codec_context.thread_count = min(max(usable_cores() - 1, 1), 3)
        self._stream.codec_context.thread_type = "AUTO"
        self._frames = deinterlaced(self._decoded(container))
        self._opened.callback(self._frames.close)
        self._converter = av.video.reformatter.VideoReformatter()
        self._timeout = FIRST_FRAME_SECONDS

    def read(self) -> Decoded | None:
        self._deadline = time.monotonic() + self._timeout
        self._timeout = STALL_SECONDS
        try:
            with av.logging.Capture():
                frame = next(self._frames, None)
            if frame is None:
                return None
            image = self._bgr(frame)
        except av.FFmpegError as error:
            raise UserError(reason_of(error)) from None
        lost = self._lost
        self._lost = 0
        stated = self._stream.sample_aspect_ratio or self._stream.codec_context.sample_aspect_ratio
        aspect = float(stated) if stated and 1 / MAX_PIXEL_ASPECT <= stated <= MAX_PIXEL_ASPECT else 1.0
        turn = _TURNS.get(frame.rotation % 360)
        if turn is None:
            return Decoded(np.ascontiguousarray(image), frame.time, lost, aspect)
        return Decoded(cv2.rotate(image, turn), frame.time, lost, aspect if turn == cv2.ROTATE_180 else 1 / aspect)

    def close(self) -> None:
        with av.logging.Capture():
            self._opened.close()

    def _decoded(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        timing = Timing(container)
        for packet in self._packets(container):
            if packet is not None:
                timing.note(packet)
            try:
                frames = self._stream.decode(packet)
            except (av.FFmpegError, ValueError):
                self.is_damaged = True
                self._lost += 1
                continue
            for frame in frames:
                timing.stamp(frame)
                self.is_damaged |= frame.is_corrupt or timing.has_hole
                yield frame

    def _packets(self, container: InputContainer) -> Iterator[Any]:
        """Yields the video's packets and then None, which flushes the decoder."""
        bad_reads = 0
        while bad_reads < MAX_BAD_READS:
            try:
                for packet in container.demux():
                    self.is_damaged |= bad_reads > 0 and packet.size > 0
                    bad_reads = 0
                    if self.live and time.monotonic() > self._deadline:  # A camera may go on sending only sound.
                        raise UserError("it sends no pictures")
                    if packet.size and packet.stream is self._stream:
                        yield packet
                break
            except av.InvalidDataError:
                # FFmpeg takes the closing boundary of a multipart file for bad data.
                self.is_damaged |= container.format.name != "mpjpeg"
                bad_reads += 1
            except av.FFmpegError:
                if not self.live:  # By the time that a read fails, the frames in a camera's decoder are seconds old.
                    yield None
                raise
        yield None

    def _bgr(self, frame: av.VideoFrame) -> Array:
        if is_deep_grey(frame.format):
            levels = _levels(frame)
            if self._stretch is None:
                samples = () if self.live else _spread_frames(self._target)
                self._stretch = Stretch(itertools.chain([levels], samples), is_live=self.live)
            return self._stretch(levels)
        # Players and GStreamer take HD video with no tag for BT.709. FFmpeg alone takes it for BT.601.
        is_untagged = frame.colorspace == UNSPECIFIED_COLORSPACE and not frame.format.is_rgb
        colours = Colorspace.ITU709 if is_untagged and frame.height > MAX_SD_LINES else None
        image = self._converter.reformat(frame, format="bgr24", src_colorspace=colours, threads=1).to_ndarray()
        return to_sdr(image, frame.color_trc) if frame.color_trc in (PQ, HLG) else image


def _levels(frame: av.VideoFrame) -> Array:
    return np.ascontiguousarray(frame.to_ndarray(format="gray16le"))


def _spread_frames(target: str) -> Iterator[Array]:
    """Yields frames from throughout a file, or its first frames if the file is not seekable."""
    with open_video(target) as container, suppress(av.FFmpegError):
        for sample in range(SAMPLES):
            if container.duration:
                container.seek((container.start_time or 0) + container.duration * sample // SAMPLES)
            yield from map(_levels, itertools.islice(container.decode(video=0), 1 if container.duration else 10))
