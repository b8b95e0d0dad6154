"""A sink that records the annotated video."""

import errno
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from edgecaps_runtime.drawing.overlay import annotate
from edgecaps_runtime.formats.video_writer import VideoWriter
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.rotation import OutputFiles

MIN_FREE_BYTES = 64 * 2**20  # left for the event log and the system


class Recording:
    def __init__(self, files: Sequence[OutputFiles]) -> None:
        self._files = files  # by source
        self._writers: dict[int, VideoWriter] = {}

    def write(self, result: Result) -> None:
        if result.closing:
            return
        frame = result.frame
        picture = annotate(result)
        files = self._files[frame.source]
        if shutil.disk_usage(files.path.parent).free < MIN_FREE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if files.is_due(frame) or frame.source not in self._writers:
            if last := self._writers.pop(frame.source, None):
                last.close()
            self._writers[frame.source] = VideoWriter(files.begin(), frame.fps, size_of(picture))
        files.sync()
        try:
            self._writers[frame.source].write(picture, frame.time)
        except OSError:
            # The encoder cannot go back, so the next attempt begins another file.
            with suppress(OSError):
                self._writers.pop(frame.source).close()
            raise

    def close(self) -> None:
        with ExitStack() as closing:
            for writer in self._writers.values():
                closing.callback(writer.close)
