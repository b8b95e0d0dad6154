"""A video file that is checked against its header, so that missing frames are reported."""

import itertools
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import av

from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.sources import Decoded, Source
from edgecaps_runtime.sources.capture import Capture
from edgecaps_runtime.sources.containers import frame_rate, is_bare, is_deep_grey, may_be_joined, open_video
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
    is_counted: bool  # If this is false, `frames` is estimated from the frame rate, which may vary.
    # Only the FFmpeg route stretches 16-bit grey, deinterlaces well, and gives correct times to the frames of an
    # elementary stream.
    needs_cpu: bool

    @classmethod
    def of(cls, target: str) -> "Header":
        with open_video(target) as container:
            stream, rate = container.streams.video[0], frame_rate(container)
            seconds = _seconds(stream) or (len(container.streams) == 1 and _whole_seconds(container)) or None
            seconds = None if may_be_joined(container) or is_bare(container) else seconds
            by_rate = round(seconds * rate) if seconds and rate else None
            # The lower count is used, because a container's edit list may hide some of the stored frames.
            frames = min(filter(None, [stream.frames, by_rate]), default=None)
            needs_cpu = is_deep_grey(stream.codec_context.format) or is_bare(container) or _is_interlaced(container)
            return cls(frames, seconds, bool(rate) or not is_bare(container), frames == stream.frames, needs_cpu)


def _is_interlaced(container: av.container.InputContainer) -> bool:
    with suppress(av.FFmpegError, ValueError):  # Damage is reported later, by the route that decodes the file.
        return any(frame.interlaced_frame for frame in itertools.islice(container.decode(video=0), 1))
    return False


def _seconds(stream: av.VideoStream) -> float | None:
    if stream.container.format.name == "avi" and stream.frames and stream.time_base:
        # The frame count is used because FFmpeg scales an AVI's duration to the actual size of the file, which would
        # hide that the file is truncated.
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        # Only ASF includes the start time and the decoding delay in its duration.
        delay = _start(stream) + DECODING_DELAY if stream.container.format.name == "asf" else 0
        return float(stream.duration * stream.time_base) - delay
    if end := stream.metadata.get("DURATION"):  # Matroska stores the duration in a tag, as H:M:S.
        return sum(float(part) * 60**place for place, part in enumerate(reversed(end.split(":")))) - _start(stream)
    return None


def _start(stream: av.VideoStream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _whole_seconds(container: av.container.InputContainer) -> float:
    return (container.duration or 0) / av.time_base - _start(container.streams.video[0])


class VideoFile(Capture):
    def __init__(self, name: str, target: str, hardware: Sequence[Source] = (), advice: str = ADVICE) -> None:
        self._target, self._on_cpu = target, FFmpegRoute(target)
        super().__init__(name, [*hardware, self._on_cpu], advice)
        self._header: Header | None = None

    def open(self) -> None:
        try:
            header = Header.of(self._target)
        except UserError as reason:
            raise UserError(f"Cannot open {self.name} ({reason}). {self.advice}") from None
        self.routes = [self._on_cpu] if header.needs_cpu else self.routes
        super().open()
        if not header.has_rate:
            log.warning(
                "%s states no frame rate, and is taken to have %g frames a second. To give it another, run: "
                "ffmpeg -framerate RATE -i FILE -c copy timed.mkv",
                *(self.name, self.fps),
            )
        self._header, self._timeline = header, FileTimeline()
        self._count, self._time, self._longest, self._has_ended = 0, 0.0, 1 / self.fps, False

    def read(self) -> Decoded | None:
        decoded = super().read()
        if decoded is None and self._is_short() and self.route is not self._on_cpu:
            decoded = self.resume_on_cpu()
        if decoded is None:
            self._has_ended = True
            if loss := self._take_loss():
                raise PartialResult(loss)
            return None
        time = self._timeline.time_of(decoded.timestamp, (1 + decoded.lost) / self.fps)
        self._count, self._time, self._longest = self._count + 1, time, max(self._longest, time - self._time)
        return decoded

    def close(self) -> None:
        if loss := self._take_loss():
            log.warning("%s", loss)
        super().close()

    def _take_loss(self) -> str | None:
        """Returns a message about what is missing from the file so far, or None. The message is returned only once."""
        loss, self._header = self._header and self._loss(self._header), None
        return f"{self.name} {loss}. Copy it again, if there is a whole one." if loss else None

    def _is_short(self) -> bool:
        """Returns whether the video ended before the duration in its header.

        A last frame may be shown for a long time, so the video only counts as short if it also gave fewer frames than
        its header states.
        """
        header = self._header
        if not header or not header.seconds or (header.frames and self._count >= header.frames):
            return False
        return self._time + max(MAX_SHORTFALL_FRAMES / self.fps, 1.5 * self._longest) < header.seconds

    def _loss(self, header: Header) -> str | None:
        is_missing = self._has_ended and header.frames is not None and self._count < header.frames
        counts = f"{self._count} of its {header.frames} frames" if is_missing else f"{self._count} frames"
        if self._has_ended and self._is_short():
            return f"is cut short: it ends after {counts}, at {self._time:.1f} of {header.seconds:.1f} seconds"
        if self._on_cpu.is_damaged or (is_missing and self.route is not self._on_cpu and header.is_counted):
            return f"is damaged: {counts} were decoded, and some of them may be smeared"
        return None
