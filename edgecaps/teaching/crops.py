"""The tracks that the teacher has labelled, as a folder of crops for `edgecaps review` and `edgecaps train`."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgecaps.data.footage.crops import STRETCHES, empty_box
from edgecaps.teaching.labels import LONG_VEHICLES
from edgecaps.teaching.lesson import Lesson
from edgecaps.teaching.tracks import Track, small_crop
from edgecaps.teaching.votes import overlap
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.imaging.boxes import sizes
from edgecaps_runtime.imaging.crop_files import REJECTED, UNSORTED
from edgecaps_runtime.imaging.cropping import MIN_SIDE
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.system.files import safe_name
from edgecaps_runtime.types import Detections, Frame

# The margin keeps an object's surroundings in the crop, because they show how large the object is.
FRAMING = Framing(aspect=1.0, margin=2.0)
CROPS = 15_000  # About this many are saved at most, however long the videos are. Each class gets an equal share.
MAX_MEGABYTES = 2000
CLEAR_LEAD = 1.5  # A class needs this many times the votes of the next. Otherwise the track is left unsorted.
# The teacher gives a bus as high a score for truck as for bus, but seldom gives a truck a score for bus. So the scores
# for a long vehicle with under RARE_SHARE of all scores count RARE_WEIGHT times.
RARE_SHARE, RARE_WEIGHT = 0.05, 2.0
UNSORTED_CROPS, MAX_UNSORTED = 4, 300  # crops of a track, and tracks
EMPTY_PLACES = 2  # in each frame that the teacher was shown


class TaughtCrops:
    def __init__(self, path: Path, classes: Sequence[str], lessons: Sequence[Lesson]) -> None:
        self.folder = CropFolder(path, FRAMING, MAX_MEGABYTES)
        self.tracks = Counter[str]()  # that were saved, by folder
        self.background_folders: set[Path] = set()  # These hold no track.
        self._classes = classes
        sure = Detections.joined([labels.sure for lesson in lessons for labels in lesson.labels.values()])
        assert sure.class_scores is not None
        is_rare = sure.class_scores.sum(axis=0) < RARE_SHARE * sure.class_scores.sum()
        self._weights = np.where(is_rare & [name.casefold() in LONG_VEHICLES for name in classes], RARE_WEIGHT, 1)
        self._boxes = np.bincount((self._weights * sure.class_scores).argmax(axis=1), minlength=len(classes))

    def save(self, track: Track, kind: str, video: str) -> None:
        """`kind` is a field of `TrackBoxes`."""
        votes = self._weights**2 * track.votes.classes
        best = int(votes.argmax())
        if kind == "others":
            self._save(track, REJECTED, video, track.votes.looks.total())
        elif kind == "wanted" and votes[best] >= CLEAR_LEAD * np.delete(votes, best).max(initial=0):
            share = track.votes.evidence / max(self._boxes[best], 1) / len(self._classes)
            self._save(track, self._classes[best], video, share * CROPS)
        elif self.tracks[UNSORTED] < MAX_UNSORTED:
            self._save(track, UNSORTED, video, UNSORTED_CROPS)

    def save_background(self, frame: Frame, lesson: Lesson, video: str) -> None:
        """Saves empty places and still objects of other classes, which a false track would show."""
        labels = lesson.labels[frame.index]
        taken = np.vstack([labels.wanted.boxes, lesson.survey.movers_in(frame.index)["box"]])
        boxes = []
        if len(taken):
            for seed in range(EMPTY_PLACES * frame.index, EMPTY_PLACES * (frame.index + 1)):
                boxes += empty_box(taken.tolist(), frame.image, seed)
        apart = labels.others.boxes[~overlap(labels.others.boxes, taken, 0)]
        boxes += apart[sizes(apart).min(axis=1) >= MIN_SIDE][:1].tolist()
        group = f"{video}-stretch-{frame.index * STRETCHES // (max(lesson.labels) + 1)}"
        self.background_folders.add(self.folder.path / safe_name(REJECTED) / safe_name(group))
        self.folder.mark_guess(REJECTED, group)
        for number, box in enumerate(boxes):
            self.folder.save(small_crop(self.folder, frame, box), REJECTED, group, f"{frame.index}-{number}")

    def _save(self, track: Track, label: str, video: str, count: float) -> None:
        if not track.crops:
            return
        name = f"{video}-{track.name}"
        self.folder.mark_guess(label, name)
        # In order of size, the largest and sharpest crop is always saved.
        by_size = sorted(track.crops, key=lambda crop: -crop[1].width)
        chosen = np.linspace(0, len(by_size) - 1, min(math.ceil(count), len(by_size))).round().astype(int)
        for at in np.unique(chosen).tolist():
            index, crop = by_size[at]
            self.folder.save(crop, label, name, str(index))
        self.tracks[label] += 1
