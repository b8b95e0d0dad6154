"""Reading of a clip's frames, with the same indices and times that the camera loop would give them."""

from collections.abc import Iterator
from contextlib import closing

from edgecaps.data.footage.clips import Clip
from edgecaps.data.formats.mot import Truth
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.parse import video_file
from edgecaps_runtime.sources.stills import Stills
from edgecaps_runtime.sources.timeline import FileTimeline
from edgecaps_runtime.types import Frame

TRAINING_FPS = 15  # Faster video is subsampled to about this rate, since neighbouring frames are nearly identical.


def source_of(clip: Clip) -> Source:
    return Stills(clip.frames, clip.fps) if clip.frames.is_dir() else video_file(str(clip.frames))


def frames_of(clip: Clip, truth: Truth, length: int) -> Iterator[Frame]:
    """Yields the frames whose index is below `length`. A clip that ends before its ground truth is an error."""
    decoded = 0
    for frame in read_frames(source_of(clip), length):
        decoded = frame.index + 1
        yield frame
    clip.check_length(truth, decoded, length)


def read_frames(source: Source, length: float) -> Iterator[Frame]:
    """Yields the frames of a file or a folder whose index is below `length`."""
    index = 0
    timeline = FileTimeline()
    with closing(source):
        source.open()
        while index < length and (decoded := source.read()) is not None:
            time = timeline.time_of(decoded.timestamp, (1 + decoded.lost) / source.fps)
            yield Frame(decoded.image, time, index + decoded.lost, fps=source.fps, pixel_aspect=decoded.pixel_aspect)
            index += 1 + decoded.lost


def is_at_training_rate(frame: Frame) -> bool:
    return frame.index % max(int(frame.fps / TRAINING_FPS + 0.1), 1) == 0
