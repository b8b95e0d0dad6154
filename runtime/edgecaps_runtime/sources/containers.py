"""Opening of videos with FFmpeg, and the rules for which timing data each kind of container can be trusted with."""

from typing import Any

import av
from av.container import InputContainer
from av.format import Flags

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import STALL_SECONDS, certificates
from edgecaps_runtime.system.addresses import TRUSTED

# In a transport stream, a forward jump in the timestamps of more seconds than these limits means that the timestamps
# have restarted from a new origin. `MAX_GAP` applies at a discontinuity in the packets, as between concatenated files.
# `MAX_PAUSE` applies elsewhere, as when a recorder pauses.
MAX_GAP, MAX_PAUSE = 10.0, 3600.0
BREAK_PACKETS = 20  # A discontinuity in the packets shows in the frames' timestamps within this many packets.
_WITHOUT_PTS = {"avi", "asf"}  # These containers store only the decoding order, and no presentation timestamps.
# TCP is preferred because a lost UDP packet smears the picture. Probing is kept short because a camera's first frames
# are enough to identify its codec.
_LIVE = {"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000", "fpsprobesize": "0"}
# Before release 19, PyAV refuses a video whose tags are not UTF-8 unless it is given this. Release 19 refuses this.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_video(target: str, *, live: bool = False) -> InputContainer:
    """Opens a video, or raises a UserError that gives only a reason.

    FFmpeg's own errors and logs are discarded, because they contain the address with its password.
    """
    options = certificates.ffmpeg_options(target) | (_LIVE if live else {})
    place = target.removesuffix(TRUSTED) if "://" in target else target
    try:
        with av.logging.Capture():
            container: InputContainer = av.open(place, "r", options=options, timeout=STALL_SECONDS, **_ANY_TAGS)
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


def is_bare(container: InputContainer) -> bool:
    """Returns whether the video is an elementary stream: bare frames, for which FFmpeg makes up timestamps."""
    name = container.format.name
    return Flags.no_timestamps in Flags(container.format.flags) or name.endswith("_pipe") or name == "mpjpeg"


def may_be_joined(container: InputContainer) -> bool:
    """Returns whether the video may be several files concatenated, as MPEG streams can be.

    Such streams do not state their duration.
    """
    return Flags.ts_discont in Flags(container.format.flags)


def frame_rate(container: InputContainer) -> float:
    """Returns the frame rate that the video states, or 0."""
    stream = container.streams.video[0]
    if is_bare(container):
        return float(stream.codec_context.framerate or 0)
    if container.format.name == "avi":  # An AVI header's rate may count fields or empty frames.
        return float(stream.guessed_rate or 0)
    return float(stream.average_rate or stream.guessed_rate or 0)


class Timing:
    """A corrector of one video's frame timestamps.

    Pass every packet to `note`, and then pass the packet's decoded frames to `stamp`.
    """

    def __init__(self, container: InputContainer) -> None:
        self.has_hole = False  # This is true once a discontinuity in the packets shows that frames are missing.
        self._container, self._stream = container, container.streams.video[0]
        self._is_bare, self._may_be_joined = is_bare(container), may_be_joined(container)
        self._interval = 1 / (frame_rate(container) or 25)
        self._has_pts, self._since_break, self._shift = False, BREAK_PACKETS, 0
        self._last: int | None = None

    def note(self, packet: "av.Packet[av.VideoStream]") -> None:
        self._has_pts |= packet.pts != packet.dts and self._container.format.name not in _WITHOUT_PTS
        self._since_break = 0 if packet.is_corrupt else self._since_break + 1
        self.has_hole |= packet.is_corrupt and not self._may_be_joined

    def stamp(self, frame: av.VideoFrame) -> None:
        frame.time_base = tick = self._stream.time_base
        ticks = frame.dts if self._stream.codec_context.has_b_frames and not self._has_pts else frame.pts
        if ticks is None or tick is None or self._is_bare:
            frame.pts = None
            return
        if self._last is not None and self._may_be_joined:
            gap, is_at_break = float((ticks - self._last) * tick) - self._interval, self._since_break < BREAK_PACKETS
            self.has_hole |= is_at_break and self._interval / 2 < gap <= MAX_GAP
            if gap > (MAX_GAP if is_at_break else MAX_PAUSE):
                self._shift -= round(gap / tick)
        frame.pts, self._last = ticks + self._shift, ticks
