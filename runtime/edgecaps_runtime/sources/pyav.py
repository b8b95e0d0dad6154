"""Video files through PyAV, which unlike OpenCV goes on after damage and gives each frame's timestamp."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import STALL_SECONDS, Decoded
from edgecaps_runtime.sources.stretch import SAMPLES, Stretch
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Array

MOST_BAD_READS = 1000  # in a row, after which the file has ended
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


def open_video(target: str) -> InputContainer:
    """Errors give only a reason: PyAV's own name the address, with its password."""
    try:
        container = av.open(target, timeout=STALL_SECONDS, metadata_errors="replace")
    except av.FFmpegError as error:
        raise UserError(reason_of(error)) from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise UserError("it holds no video that can be decoded")
    return container


def reason_of(error: av.FFmpegError) -> str:
    return "no answer" if isinstance(error, av.ExitError) else str(error.strerror).lower()


def is_deep_grey(layout: av.VideoFormat | None) -> bool:
    return layout is not None and layout.name.startswith("gray") and layout.components[0].bits > 8


class FileRoute:
    name, live = "FFmpeg", False

    def __init__(self, target: str) -> None:
        self.fps = 0.0
        self.is_damaged = False
        self._target, self._opened = target, ExitStack()
        self._stretch: Stretch | None = None
        self._lost = 0

    def open(self) -> None:
        container = self._opened.enter_context(open_video(self._target))
        stream = container.streams.video[0]
        self.fps, self.is_damaged, self._lost = float(stream.average_rate or stream.guessed_rate or 0), False, 0
        # Leave the loop a core; and each decoding thread holds a frame back.
        stream.thread_type, stream.thread_count = "AUTO", min(max(usable_cores() - 1, 1), 3)
        self._frames = _deinterlaced(self._decoded(container))
        self._opened.callback(self._frames.close)
        self._converter = av.video.reformatter.VideoReformatter()

    def read(self) -> Decoded | None:
        try:
            if (frame := next(self._frames, None)) is None:
                return None
            image = self._bgr(frame)
        except av.FFmpegError as error:
            raise UserError(reason_of(error)) from None
        lost, self._lost = self._lost, 0
        turn = _TURNS.get(frame.rotation % 360)
        return Decoded(np.ascontiguousarray(image) if turn is None else cv2.rotate(image, turn), frame.time, lost)

    def close(self) -> None:
        self._opened.close()

    def _decoded(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        stream, is_avi = container.streams.video[0], container.format.name == "avi"
        for packet in self._packets(container):
            try:
                frames = stream.decode(packet)
            except (av.FFmpegError, ValueError):
                self.is_damaged, self._lost = True, self._lost + 1
                continue
            for frame in frames:
                self.is_damaged |= frame.is_corrupt
                frame.time_base = stream.time_base
                if is_avi:  # which stores only the order of decoding
                    frame.pts = frame.dts
                yield frame

    def _packets(self, container: InputContainer) -> Iterator[Any]:
        """The last is None, which empties the decoder."""
        bad_reads = 0
        while bad_reads < MOST_BAD_READS:
            try:
                for packet in container.demux(container.streams.video[0]):
                    bad_reads, self.is_damaged = 0, self.is_damaged or packet.is_corrupt
                    if packet.size:
                        yield packet
                break
            except av.InvalidDataError:
                bad_reads, self.is_damaged = bad_reads + 1, True
            except av.FFmpegError:
                yield None
                raise
        yield None

    def _bgr(self, frame: av.VideoFrame) -> Array:
        if is_deep_grey(frame.format):
            self._stretch = self._stretch or Stretch(itertools.chain([_levels(frame)], _spread_frames(self._target)))
            return self._stretch(_levels(frame))
        return self._converter.reformat(frame, format="bgr24", threads=1).to_ndarray()


def _deinterlaced(frames: Iterator[av.VideoFrame]) -> Generator[av.VideoFrame, None, None]:
    """An object that moves is in two places in the two fields. The first frame decides for the file."""
    if (first := next(frames, None)) is None:
        return
    if not first.interlaced_frame:
        yield from itertools.chain([first], frames)
        return
    graph = av.filter.Graph()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    for frame in itertools.chain([first], frames, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()


def _levels(frame: av.VideoFrame) -> Array:
    return np.ascontiguousarray(frame.to_ndarray(format="gray16le"))


def _spread_frames(target: str) -> Iterator[Array]:
    """If the file cannot be sought in, its first ones."""
    with open_video(target) as container, suppress(av.FFmpegError):
        for sample in range(SAMPLES):
            if container.duration:
                container.seek((container.start_time or 0) + container.duration * sample // SAMPLES)
            yield from map(_levels, itertools.islice(container.decode(video=0), 1 if container.duration else 10))
