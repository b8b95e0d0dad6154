"""A clip's frames, numbered and timed as the camera loop does it."""

from collections.abc import Iterator
from contextlib import closing

from edgecaps.data.footage.clips import Clip
from edgecaps.data.formats.mot import Truth
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.parse import video_file
from edgecaps_runtime.sources.stills import Stills
from edgecaps_runtime.sources.timeline import FileTimeline
from edgecaps_runtime.types import Frame


def source_of(clip: Clip) -> Source:
    return Stills(clip.frames, clip.fps) if clip.frames.is_dir() else video_file(str(clip.frames))


def frames_of(clip: Clip, truth: Truth, length: int) -> Iterator[Frame]:
    """Those before `length`. A clip that ends before its truth is an error."""
    index, timeline = 0, FileTimeline()
    with closing(source_of(clip)) as source:
        source.open()
        while index < length:
            if (decoded := source.read()) is None:
                clip.check_length(truth, index, length)
                return
            time = timeline.time_of(decoded.timestamp, (1 + decoded.lost) / source.fps)
            yield Frame(decoded.image, time, index + decoded.lost, fps=source.fps, pixel_aspect=decoded.pixel_aspect)
            index += 1 + decoded.lost
