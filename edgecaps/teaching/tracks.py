"""The student's tracks, which carry the teacher's labels to where it sees nothing: far away, dark or half hidden."""

import bisect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from edgecaps.data.tiles.motion import has_travelled
from edgecaps.teaching.labels import Labels
from edgecaps.teaching.lesson import Lesson
from edgecaps.teaching.votes import Votes
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.types import Array, Box, Frame, TrackedObject

FOLLOW_SECONDS = 5.0  # before and after each frame that the teacher was shown
MAX_CROPS = 32  # of a track
MAX_SIDE = 128  # of a saved crop, in pixels. Training needs no more.


@dataclass
class Track:
    name: str
    votes: Votes = field(default_factory=Votes)
    boxes: dict[int, Array] = field(default_factory=dict)  # in the frames that the teacher was shown, by index
    unproven: dict[int, Array] = field(default_factory=dict)  # The same, since its latest detection.
    crops: list[tuple[int, Image.Image]] = field(default_factory=list)  # each with its frame's index
    has_travelled: bool = False
    _first_box: Box | None = None
    _seen: int = 0
    _interval: int = 1

    def prove(self, labels: Mapping[int, Labels]) -> None:
        """Flow can drift off an object, so the boxes that it bridged count only once the object is detected again."""
        for index, box in self.unproven.items():
            self.votes.add(box, labels[index])
        self.boxes |= self.unproven
        self.unproven.clear()

    def see(self, frame: Frame, box: Box, folder: CropFolder) -> None:
        """Keeps crops evenly spread over a track of unknown length, by dropping every second one when it is full."""
        self._first_box = self._first_box or box
        self.has_travelled = self.has_travelled or has_travelled(np.array([self._first_box, box]))
        if self._seen % self._interval == 0:
            self.crops.append((frame.index, small_crop(folder, frame, box)))
            if len(self.crops) > MAX_CROPS:
                self.crops = self.crops[::2]
                self._interval *= 2
        self._seen += 1


def small_crop(folder: CropFolder, frame: Frame, box: Box) -> Image.Image:
    crop = folder.cut(frame.image, box, frame.pixel_aspect)
    crop.thumbnail((MAX_SIDE, MAX_SIDE))
    return crop


def follow(lesson: Lesson, detector: Detector, folder: CropFolder) -> Iterator[tuple[Frame | None, list[Track]]]:
    """Yields each frame with the tracks that ended in it, and then None with the tracks that are left."""
    pipeline = Pipeline([CameraSetup(detector)])
    tracks: dict[int, Track] = {}
    asked = sorted(lesson.labels)
    length = int(lesson.survey.frames[-1, 0]) + 1
    for frame in lesson.survey.video.frames(length):
        if _frames_from_nearest(asked, frame.index) > FOLLOW_SECONDS * frame.fps:
            continue
        (result,) = pipeline.process([frame])
        for found in result.objects:
            if found.track not in tracks:
                tracks[found.track] = Track(f"track-{found.track}")
            track = tracks[found.track]
            track.unproven.update(_boxes_when_asked(found, frame, asked))
            if found.counted and not found.predicted:
                track.see(frame, found.inner_box, folder)
                track.prove(lesson.labels)
        yield frame, [tracks.pop(found.track) for kind, found in result.changes if kind == "ended"]
    yield None, list(tracks.values())


def _boxes_when_asked(found: TrackedObject, frame: Frame, asked: list[int]) -> Iterator[tuple[int, Array]]:
    """Yields the track's box in this frame if it was `asked`. A new track also reaches back to its first glimpse."""
    if not found.counted or (found.predicted and not found.followed):
        return
    start, seconds = found.origin or (found.inner_box, 0.0)
    frames = round(seconds * frame.fps)
    for index in asked[bisect.bisect_left(asked, frame.index - frames) : bisect.bisect(asked, frame.index)]:
        back = (frame.index - index) / max(frames, 1)
        yield index, back * np.array(start) + (1 - back) * np.array(found.inner_box)


def _frames_from_nearest(asked: list[int], index: int) -> float:
    after = bisect.bisect(asked, index)
    return min((abs(near - index) for near in asked[max(after - 1, 0) : after + 1]), default=math.inf)
