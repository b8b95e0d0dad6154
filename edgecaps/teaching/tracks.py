"""Label propagation along the tracks of the newly trained detector.

A label that the teacher gives to an object while it is near the camera then also covers the frames in which that object
is far away and tiny.
"""

import bisect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from edgecaps.data.footage.frames import is_at_training_rate
from edgecaps.teaching.labels import Labels
from edgecaps.teaching.videos import Video
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.imaging.boxes import ious, longer_sides
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.crops import CropFolder
from edgecaps_runtime.types import Array, Box, Frame

# Objects are tracked for this many seconds before and after each frame that the teacher was shown.
FOLLOW_SECONDS = 15.0
MATCH_IOU = 0.5
MAX_CROPS = 32  # per track
# A crop is saved with at most this many pixels on a side, because training needs no larger crops.
MAX_SIDE = 128


@dataclass
class Track:
    id: int
    # This counts the frames in which a confident box of the teacher matched the track.
    answers: int = 0
    # This is the sum of the teacher's scores for each wanted class, weighted by the size of the teacher's box.
    votes: Array = field(default_factory=lambda: np.zeros(1))
    # Each crop is paired with the index of its frame.
    crops: list[tuple[int, Image.Image]] = field(default_factory=list)
    _seen: int = 0
    _interval: int = 1

    def see(self, frame: Frame, box: Array, folder: CropFolder) -> None:
        """Keeps crops evenly spread over a track of unknown length.

        When there are too many crops, every second crop is dropped and the sampling interval doubles.
        """
        if self._seen % self._interval == 0:
            self.crops.append((frame.index, small_crop(folder, frame, tuple(box))))
            if len(self.crops) > MAX_CROPS:
                self.crops, self._interval = self.crops[::2], 2 * self._interval
        self._seen += 1


def small_crop(folder: CropFolder, frame: Frame, box: Box) -> Image.Image:
    crop = folder.cut(frame.image, box, frame.pixel_aspect)
    crop.thumbnail((MAX_SIDE, MAX_SIDE))
    return crop


def follow(
    video: Video, last: int | None, labels: Mapping[int, Labels], detector: Detector, folder: CropFolder
) -> Iterator[tuple[Frame, list[Track]]]:
    """Yields each processed frame, with the tracks that ended in that frame and that the teacher has labelled."""
    pipeline, tracks, asked = Pipeline([CameraSetup(detector)]), dict[int, Track](), sorted(labels)
    frame = None
    for frame in filter(is_at_training_rate, video.frames(last)):
        if _frames_from_nearest(asked, frame.index) <= FOLLOW_SECONDS * frame.fps:
            (result,) = pipeline.process([frame])
            _note(result, tracks, labels.get(frame.index), folder)
            ended = [tracks.pop(found.track, None) for kind, found in result.changes if kind == "ended"]
            yield frame, [track for track in ended if track and track.answers]
    if frame:
        yield frame, [track for track in tracks.values() if track.answers]


def _frames_from_nearest(asked: list[int], index: int) -> float:
    after = bisect.bisect(asked, index)
    return min((abs(near - index) for near in asked[max(after - 1, 0) : after + 1]), default=math.inf)


def _note(result: Result, tracks: dict[int, Track], labels: Labels | None, folder: CropFolder) -> None:
    seen = [found for found in result.objects if not found.predicted]
    boxes = np.array([found.inner_box for found in seen]).reshape(-1, 4)
    for found, box in zip(seen, boxes, strict=True):
        tracks.setdefault(found.track, Track(found.track)).see(result.frame, box, folder)
    if labels and len(labels.boxes):
        votes = labels.scores * longer_sides(labels.boxes)[:, None]
        for found, overlaps in zip(seen, ious(boxes, labels.boxes), strict=True):
            if overlaps.max() >= MATCH_IOU:
                track = tracks[found.track]
                track.answers, track.votes = track.answers + 1, track.votes + votes[overlaps.argmax()]
