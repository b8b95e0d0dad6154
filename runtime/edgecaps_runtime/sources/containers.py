"""Opening of videos with FFmpeg, and which of its timing data each kind of container can be trusted with."""

from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import STALL_SECONDS, certificates
from edgecaps_runtime.system.addresses import TRUSTED

# A transport stream's timestamps have restarted from a new origin if they jump forward by more seconds than these.
MAX_GAP = 10.0  # at a discontinuity in the packets, as between concatenated files
MAX_PAUSE = 3600.0  # elsewhere, as when a recorder pauses
BREAK_PACKETS = 20  # A discontinuity in the packets shows in the frames' timestamps within this many packets.
_WITHOUT_PTS = {"avi", "asf"}  # These store only the decoding order, and no presentation timestamps.
# A lost UDP packet smears the picture. Probing is short, since a camera's first frames identify its codec.
_LIVE = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000", "fpsprobesize": "0"}
# Before release 19, PyAV refuses a video whose tags are not UTF-8 unless it is given this. Release 19 refuses this.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_video(target: str, *, live: bool = False) -> InputContainer:
    """A failure gives only a reason. FFmpeg's own errors and logs are discarded, since they show the password."""
    options = certificates.ffmpeg_options(target) | (_LIVE if live else {})
    location = target.removesuffix(TRUSTED) if "://" in target else target
    try:
        with av.logging.Capture():
            container: InputContainer = av.open(location, "r", options=options, timeout=STALL_SECONDS, **_ANY_TAGS)
    except av.FFmpegError as error:
        raise UserError(certificates.refusal(target) or reason_of(error)) from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise UserError("it holds no video that can be decoded")
    return container


def reason_of(error: av.FFmpegError) -> str:
    return "no answer" if isinstance(error, av.ExitError) else str(error.strerror).lower()


def is_deep_grey(layout: av.VideoFormat | None) -> bool:
    return layout is not None and layout.name.startswith("gray") and layout.components[0].bits > 8


def is_elementary(container: InputContainer) -> bool:
    """An elementary stream is bare frames, for which FFmpeg makes up timestamps."""
    name = container.format.name
    return Flags.no_timestamps in Flags(container.format.flags) or name.endswith("_pipe") or name == "mpjpeg"


def may_be_joined(container: InputContainer) -> bool:
    """An MPEG stream may be several files concatenated, and does not state its duration."""
    return Flags.ts_discont in Flags(container.format.flags)


def frame_rate(container: InputContainer) -> float:
    """Returns the frame rate that the video states, or 0."""
    stream = container.streams.video[0]
    if is_elementary(container):
        return float(stream.codec_context.framerate or 0)
    if container.format.name == "avi":  # An AVI header's rate may count fields or empty frames.
        return float(stream.guessed_rate or 0)
    return float(stream.average_rate or stream.guessed_rate or 0)


def filming_rate(container: InputContainer) -> float | None:
    """Returns the rate at which a time-lapse or a slow motion was filmed, if its header says so."""
    with suppress(KeyError, ValueError):
        filmed = float(container.metadata["com.android.capture.fps"])
        # An ordinary video has this tag too, and falls short of it in dim light.
        if 1e-5 < filmed <= 1000 and not 0.3 < frame_rate(container) / filmed < 1.4:
            return filmed
    return None


class Timing:
    """Corrects one video's timestamps. Pass every packet to `note`, and then its decoded frames to `stamp`."""

    def __init__(self, container: InputContainer) -> None:
        self.has_hole = False  # A discontinuity in the packets has shown that frames are missing.
        self._stream = container.streams.video[0]
        self._is_elementary = is_elementary(container)
        self._may_be_joined = may_be_joined(container)
        self._may_have_pts = container.format.name not in _WITHOUT_PTS
        self._interval = 1 / (frame_rate(container) or 25)  # seconds
        self._has_pts = False
        self._packets_since_break = BREAK_PACKETS
        self._shift_ticks = 0
        self._last_ticks: int | None = None

    def note(self, packet: "av.Packet[av.VideoStream]") -> None:
        self._has_pts |= self._may_have_pts and packet.pts != packet.dts
        self._packets_since_break = 0 if packet.is_corrupt else self._packets_since_break + 1
        self.has_hole |= packet.is_corrupt and not self._may_be_joined

    def stamp(self, frame: av.VideoFrame) -> None:
        frame.time_base = tick = self._stream.time_base
        ticks = frame.dts if self._stream.codec_context.has_b_frames and not self._has_pts else frame.pts
        if ticks is None or tick is None or self._is_elementary:
            frame.pts = None
            return
        if self._last_ticks is not None and self._may_be_joined:
            gap = float((ticks - self._last_ticks) * tick) - self._interval
            is_at_break = self._packets_since_break < BREAK_PACKETS
            self.has_hole |= is_at_break and self._interval / 2 < gap <= MAX_GAP
            if gap > (MAX_GAP if is_at_break else MAX_PAUSE):
                self._shift_ticks -= round(gap / tick)
        frame.pts = ticks + self._shift_ticks
        self._last_ticks = ticks
