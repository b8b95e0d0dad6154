"""An HTTP source, which may be a stream, a video file, or a camera that gives one snapshot for each request."""

import itertools
import time
from contextlib import closing, suppress

import av

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import STALL_SECONDS, DecodedFrames, GeneratorSource, Source
from edgecaps_runtime.sources.capture import Capture, first_frame
from edgecaps_runtime.sources.containers import open_video
from edgecaps_runtime.sources.pyav import FFmpegRoute
from edgecaps_runtime.sources.video_file import VideoFile
from edgecaps_runtime.types import DEFAULT_FPS

_FILE_ADVICE = "Download it first: it may be damaged, or need ranges that this server does not give."
_PICTURES = {"mjpeg", "png", "bmp", "webp", "tiff", "ppm", "pgm"}


class SnapshotRoute(GeneratorSource):
    name = "snapshots"
    live = True
    fps = 5.0

    def __init__(self, address: str) -> None:
        self._address = address

    def frames(self) -> DecodedFrames:
        """A low-powered camera may fail a request now and then, so once it has answered, failures are retried."""
        deadline = 0.0
        while True:
            next_request = time.monotonic() + 1 / self.fps
            try:
                with closing(FFmpegRoute(self._address)) as picture:
                    decoded = first_frame(picture)
                yield decoded._replace(timestamp=None)
                deadline = time.monotonic() + STALL_SECONDS
            except UserError:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(max(next_request - time.monotonic(), 0))


class HttpSource(GeneratorSource):
    """Tells from the first response what kind of source is at its address."""

    live = True
    fps = DEFAULT_FPS

    def __init__(self, name: str, address: str, advice: str) -> None:
        self.name = name
        self._address = address
        self._advice = advice
        self._source: Source | None = None

    def frames(self) -> DecodedFrames:
        self._source = self._source or self._identified()
        with closing(self._source) as source:
            try:
                source.open()
            finally:  # A file that does not open must not be tried again as a camera is.
                self.live = source.live
            self.fps = source.fps
            yield from iter(source.read, None)

    def _identified(self) -> Source:
        try:
            with open_video(self._address) as container:
                stream = container.streams.video[0]
                is_snapshot = stream.codec_context.name in _PICTURES and not _has_a_second_frame(container)
                # A live playlist has a size in bytes too, and a live MP4 has the duration of its first fragment.
                is_file = container.duration and ((container.size or 0) > 0 or stream.frames)
        except UserError as reason:
            raise UserError(f"Cannot open {self.name} ({reason}). {self._advice}") from None
        if is_file and not is_snapshot:
            return VideoFile(self.name, self._address, advice=_FILE_ADVICE)
        route = SnapshotRoute(self._address) if is_snapshot else FFmpegRoute(self._address, live=True)
        return Capture(self.name, [route], self._advice)


def _has_a_second_frame(container: av.container.InputContainer) -> bool:
    with suppress(av.FFmpegError):  # A response without a stated length ends with an error.
        return any(packet.size for packet in itertools.islice(container.demux(video=0), 1, 2))
    return False
