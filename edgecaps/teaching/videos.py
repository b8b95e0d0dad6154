"""The videos that `teach` learns from. A camera is recorded first, since each video is read several times."""

import logging
import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from edgecaps.data.footage.clips import videos_in
from edgecaps.data.footage.frames import is_at_training_rate, read_frames
from edgecaps.data.tiles.motion import CAMERA_SECONDS, announce_camera, damage_as_warning
from edgecaps.progress import progress_bar
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.formats.video_writer import VideoWriter
from edgecaps_runtime.imaging.images import is_image, size_of
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.feeds import Feeds
from edgecaps_runtime.sources.parse import key_of, parse_source
from edgecaps_runtime.system.addresses import with_variables
from edgecaps_runtime.system.files import new_timed_file
from edgecaps_runtime.system.signals import setting_on_signals
from edgecaps_runtime.types import Frame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Video:
    path: Path  # a file, or a folder of frames
    key: str  # changes when the content does

    @classmethod
    def at(cls, path: Path) -> "Video":
        return cls(path.absolute(), key_of(path))

    def frames(self, last: int | None) -> Iterator[Frame]:
        with damage_as_warning():
            yield from filter(is_at_training_rate, read_frames(parse_source(str(self.path)), last or math.inf))


def find_videos(data: str) -> list[Video] | None:
    """Returns the videos of a file or a folder, or None for a camera. Any ground truth beside the videos is ignored."""
    place = with_variables(data)
    if not (os.path.isfile(place) or os.path.isdir(place)):
        parse_source(data)  # It raises an error if this is no camera either.
        return None
    path = Path(place)
    if path.is_dir():
        paths = videos_in(path)
        has_video = bool(paths) or any(map(is_image, path.iterdir()))
    else:
        paths = [path]
        has_video = not is_image(path)
    if not has_video:
        raise UserError(
            f"{data} holds no video. Give a video, a folder of videos or of one video's frames, or a camera."
        )
    # Every video is opened up front, so that a bad video fails before time is spent on the others.
    for video in paths:
        with closing(parse_source(str(video.absolute()))) as source:
            source.open()
    return list({video.key: video for video in map(Video.at, paths or [path])}.values())


def record(source: Source, folder: Path, last: int | None) -> Path:
    announce_camera(f"Recording {source.name}", last)
    length = last or CAMERA_SECONDS  # in frames with `last`, and otherwise in seconds
    done = 0
    stop = threading.Event()
    writer = None
    with ExitStack() as stack:
        stack.enter_context(setting_on_signals(stop, signal.SIGINT))
        advance = stack.enter_context(progress_bar("Recording", length))
        for frames in stack.enter_context(Feeds([source], stop)):
            for frame in frames:
                if writer is None:
                    path = new_timed_file(folder / "camera.mkv", time.time())
                    writer = stack.enter_context(closing(VideoWriter(path, frame.fps, size_of(frame.image))))
                writer.write(frame.image, frame.time)
                step = 1 if last else int(frame.time) - done
                advance(step)
                done += step
            if done >= length:
                break
    if writer is None:
        raise UserError(f"{source.name} gave no frame. Check it with: edgecaps doctor --source CAMERA")
    log.info("The recording is %s.", path)
    return path
