"""A video file that is checked against its header, so that missing frames are reported."""

import itertools
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import av

from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.sources import Decoded, Source
from edgecaps_runtime.sources.capture import Capture
from edgecaps_runtime.sources.containers import (
    filming_rate,
    frame_rate,
    is_deep_grey,
    is_elementary,
    may_be_joined,
    open_video,
)
from edgecaps_runtime.sources.pyav import FFmpegRoute
from edgecaps_runtime.sources.timeline import FileTimeline

log = logging.getLogger(__name__)

ADVICE = "It is damaged or not a video; check that it plays."
DECODING_DELAY = 0.2  # seconds
MAX_SHORTFALL_FRAMES = 2.5  # An intact file may end this many frames before the duration in its header.


@dataclass(frozen=True)
class Header:
    frames: int | None
    seconds: float | None
    has_rate: bool
    is_counted: bool  # Otherwise `frames` is estimated from the frame rate, which may vary.
    needs_cpu: bool  # Only FFmpeg stretches 16-bit grey, deinterlaces well, and times an elementary stream correctly.
    filming_rate: float | None

    @classmethod
    def of(cls, target: str) -> "Header":
        with open_video(target) as container:
            stream = container.streams.video[0]
            rate = frame_rate(container)
            elementary = is_elementary(container)
            seconds = None if elementary or may_be_joined(container) else _duration(container)
            by_rate = round(seconds * rate) if seconds and rate else None
            # The lower count is used, because a container's edit list may hide some of the stored frames.
            frames = min(filter(None, [stream.frames, by_rate]), default=None)
            needs_cpu = is_deep_grey(stream.codec_context.format) or elementary or _is_interlaced(container)
            has_rate = bool(rate) or not elementary
            return cls(frames, seconds, has_rate, frames == stream.frames, needs_cpu, filming_rate(container))


def _is_interlaced(container: av.container.InputContainer) -> bool:
    with suppress(av.FFmpegError, ValueError):  # Damage is reported later, by the route that decodes the file.
        return any(frame.interlaced_frame for frame in itertools.islice(container.decode(video=0), 1))
    return False


def _duration(container: av.container.InputContainer) -> float | None:
    """Returns the length of the video stream in seconds."""
    stream = container.streams.video[0]
    start = float((stream.start_time or 0) * (stream.time_base or 0))
    seconds = 0.0
    if container.format.name == "avi" and stream.frames and stream.time_base:
        # FFmpeg scales an AVI's duration to the actual size of the file, which would hide that it is truncated.
        seconds = float(stream.frames * stream.time_base)
    elif stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
        if container.format.name == "asf":  # Only ASF includes the start time and the decoding delay in its duration.
            seconds -= start + DECODING_DELAY
    elif tag := re.fullmatch(r"\d+:\d+:\d+(\.\d+)?", stream.metadata.get("DURATION", "")):  # Matroska's
        seconds = sum(float(part) * 60**power for power, part in enumerate(reversed(tag[0].split(":")))) - start
    if not seconds and len(container.streams) == 1:
        seconds = (container.duration or 0) / av.time_base - start
    return seconds or None


class VideoFile(Capture):
    def __init__(
        self, name: str, target: str, hardware: Sequence[Source] = (), advice: str = ADVICE, fps: float | None = None
    ) -> None:
        self._given_fps = fps
        self._target = target
        self._on_cpu = FFmpegRoute(target)
        super().__init__(name, [*hardware, self._on_cpu], advice)
        self._header: Header | None = None  # None again once the file has been checked against it

    def open(self) -> None:
        try:
            header = Header.of(self._target)
        except UserError as reason:
            raise UserError(f"Cannot open {self.name} ({reason}). {self.advice}") from None
        if header.needs_cpu:
            self.routes = [self._on_cpu]
        super().open()
        if not (header.has_rate or self._given_fps):
            fix = "If that is wrong, give --fps."
            log.warning(
                "%s states no frame rate, and is taken to have %g frames a second. %s", self.name, self.fps, fix
            )
        self._stored_fps = self.fps
        self.fps = self._given_fps or header.filming_rate or self.fps
        self._header = header
        self._timeline = FileTimeline()
        self._count = 0
        self._time = 0.0
        self._longest_interval = 1 / self._stored_fps
        self._has_ended = False

    def read(self) -> Decoded | None:
        decoded = super().read()
        if decoded is None and self._is_short() and self.route is not self._on_cpu:
            decoded = self._resume_on_cpu()
        if decoded is None:
            self._has_ended = True
            if loss := self._take_loss():
                raise PartialResult(loss)
            return None
        time = self._timeline.time_of(decoded.timestamp, (1 + decoded.lost) / self._stored_fps)
        self._longest_interval = max(self._longest_interval, time - self._time)
        self._time = time
        self._count += 1
        return (
            decoded if self.fps == self._stored_fps else decoded._replace(timestamp=time * self._stored_fps / self.fps)
        )

    def close(self) -> None:
        if loss := self._take_loss():
            log.warning("%s", loss)
        super().close()

    def _take_loss(self) -> str | None:
        """Says what is missing from the file so far, but only once."""
        loss = self._loss(self._header) if self._header else None
        self._header = None
        return f"{self.name} {loss}. Copy it again, if there is a whole one." if loss else None

    def _is_short(self) -> bool:
        """A last frame may be shown for long, so a video is short only if it lacks both seconds and frames."""
        header = self._header
        if not header or not header.seconds or (header.frames and self._count >= header.frames):
            return False
        return self._time + max(MAX_SHORTFALL_FRAMES / self._stored_fps, 1.5 * self._longest_interval) < header.seconds

    def _loss(self, header: Header) -> str | None:
        is_missing = self._has_ended and header.frames is not None and self._count < header.frames
        counts = f"{self._count} of its {header.frames} frames" if is_missing else f"{self._count} frames"
        if self._has_ended and self._is_short():
            return f"is cut short: it ends after {counts}, at {self._time:.1f} of {header.seconds:.1f} seconds"
        if self._on_cpu.is_damaged or (is_missing and self.route is not self._on_cpu and header.is_counted):
            return f"is damaged: {counts} were decoded, and some of them may be smeared"
        return None
