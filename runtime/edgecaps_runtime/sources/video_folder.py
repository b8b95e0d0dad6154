"""A folder of videos, played as one camera's recording. One file is open at a time."""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from edgecaps_runtime.errors import PartialResult, UserError, some
from edgecaps_runtime.sources import DecodedFrames, GeneratorSource, Source
from edgecaps_runtime.sources.timeline import FileTimeline
from edgecaps_runtime.types import DEFAULT_FPS

log = logging.getLogger(__name__)

MAX_SQUEEZE = 0.01  # Files that are longer than their starts allow are sped up by at most this share, to keep the time.


class VideoFolder(GeneratorSource):
    live = False

    def __init__(self, files: list[Path], open_file: Callable[[Path], Source], fps: float | None = None) -> None:
        from edgecaps_runtime.sources.order import arrange  # A USB or CSI camera does without PyAV.

        self.name = str(files[0].parent)
        self.fps = DEFAULT_FPS
        self.start, self.parts = arrange(files, fps)
        self.first = 0  # the part to begin with
        self.begins: dict[int, float] = {}  # the time at which each part that was reached begins
        self.damage: dict[int, str] = {}  # by part
        self.last_time: float | None = None  # of the last frame of all, once that has been read
        self._open_file = open_file

    def frames(self) -> DecodedFrames:
        latest = None
        end: float | None = None  # of the latest frame
        for number, part in list(enumerate(self.parts))[self.first :]:
            begin = self.begins.setdefault(
                number, part.offset if end is None else part.begin_after(self.parts[number - 1], end)
            )
            late = max(begin - part.offset - part.stamp.precision, 0)
            pace = 1 - min(late / part.stamp.seconds, MAX_SQUEEZE) if part.stamp.seconds else 1
            timeline = FileTimeline()
            covered = end
            try:
                with closing(self._open_file(part.stamp.path)) as video:
                    video.open()
                    self.fps = video.fps
                    while decoded := video.read():
                        time = begin + pace * timeline.time_of(decoded.timestamp, (1 + decoded.lost) / video.fps)
                        if covered is None or time > covered - 0.5 / video.fps:
                            latest = time
                            end = time + 1 / video.fps
                            yield decoded._replace(timestamp=time, part=number)
            except UserError as damage:
                log.warning("%s", damage)
                self.damage[number] = part.stamp.path.name
        self.last_time = latest
        self.check_whole()

    def check_whole(self) -> None:
        if self.damage:
            names = some(list(self.damage.values()))
            raise PartialResult(f"{self.name} has damaged files, which left gaps: {names}. Copy them again.")
