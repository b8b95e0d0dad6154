"""A video file that is checked against its header, so that missing frames are reported."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

import av

from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.sources import Decoded, DecodedFrames, Source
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
_COPY_AGAIN = "Copy it again, if there is a whole one."
_SMEARED = "were decoded, and some of them may be smeared"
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

    def frames(self) -> DecodedFrames:
        """Notes how far the frames reach, and gives those of a time-lapse or a slow motion their times of filming."""
        timeline = FileTimeline()
        self._count = 0
        self._time = self._longest_interval = 0.0
        try:
            with closing(super().frames()) as frames:
                for decoded in frames:
                    time = timeline.time_of(decoded.timestamp, (1 + decoded.lost) / self._stored_fps)
                    self._longest_interval = max(self._longest_interval, time - self._time)
                    self._time = time
                    self._count += 1
                    is_as_filmed = self.fps == self._stored_fps
                    yield decoded if is_as_filmed else decoded._replace(timestamp=time * self._stored_fps / self.fps)
        except (UserError, GeneratorExit):
            if self._count and self._on_cpu.is_damaged:
                log.warning("%s is damaged: %d frames %s. %s", self.name, self._count, _SMEARED, _COPY_AGAIN)
            raise
        self._check_whole()

    def _open_best(self) -> Iterator[Decoded]:
        try:
            self._header = Header.of(self._target)
        except UserError as reason:
            raise UserError(f"Cannot open {self.name} ({reason}). {self.advice}") from None
        if self._header.needs_cpu:
            self.routes = [self._on_cpu]
        frames = super()._open_best()
        if not (self._header.has_rate or self._given_fps):
            guess = f"is taken to have {self.fps:g} frames a second"
            log.warning("%s states no frame rate, and %s. If that is wrong, give --fps.", self.name, guess)
        self._stored_fps = self.fps
        self.fps = self._given_fps or self._header.filming_rate or self.fps
        return frames

    def _is_short(self) -> bool:
        """A last frame may be shown for long, so a video is short only if it lacks both seconds and frames."""
        header = self._header
        if not header.seconds or (header.frames and self._count >= header.frames):
            return False
        return self._time + max(MAX_SHORTFALL_FRAMES / self._stored_fps, 1.5 * self._longest_interval) < header.seconds

    def _check_whole(self) -> None:
        header = self._header
        is_missing = header.frames is not None and self._count < header.frames
        counts = f"{self._count} of its {header.frames} frames" if is_missing else f"{self._count} frames"
        if self._is_short():
            end = f"{counts}, at {self._time:.1f} of {header.seconds:.1f} seconds"
            raise PartialResult(f"{self.name} is cut short: it ends after {end}. {_COPY_AGAIN}")
        if self._on_cpu.is_damaged or (is_missing and self.route is not self._on_cpu and header.is_counted):
            raise PartialResult(f"{self.name} is damaged: {counts} {_SMEARED}. {_COPY_AGAIN}")
