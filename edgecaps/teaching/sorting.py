"""The last pass over a video, which sorts whole tracks into wanted objects, something else, and those with no label."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from edgecaps.teaching.crops import TaughtCrops
from edgecaps.teaching.lesson import Lesson, TrackBoxes
from edgecaps.teaching.tracks import Track, follow
from edgecaps.teaching.votes import TOUCH, overlap
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.types import Array, Frame

# A mover has a label if the teacher's sure boxes or wanted tracks touch this share of its looks.
LABELLED_SHARE = 1 / 3


class Sorting:
    def __init__(self, lesson: Lesson, video_name: str, crops: TaughtCrops) -> None:
        self.looks = Counter[str]()  # at movers, by the fields of TrackBoxes
        self._lesson = lesson
        self._name = video_name
        self._crops = crops
        self._seen = defaultdict[int, defaultdict[str, list[Array]]](lambda: defaultdict(list))
        self._strays: dict[int, Track] = {}  # the movers that the teacher did not call wanted

    def sort(self, detector: Detector, advance: Callable[[int], None]) -> dict[int, TrackBoxes]:
        """Follows the objects, saves their crops, and returns their boxes in each frame that the teacher was shown."""
        for frame, ended in follow(self._lesson, detector, self._crops.folder):
            for track in ended:
                self._sort_track(track)
            if frame and frame.index in self._lesson.labels:
                self._see_strays(frame)
                self._crops.save_background(frame, self._lesson, self._name)
                advance(1)
        tracked = {}
        for index in self._lesson.labels:
            tracked[index] = TrackBoxes(**{kind: np.array(boxes) for kind, boxes in self._seen[index].items()})
        self._sort_movers(tracked)
        return tracked

    def _sort_track(self, track: Track) -> None:
        if track.votes.is_wanted(has_travelled=track.has_travelled):
            kind = "wanted"
        elif track.votes.is_something_else(self._lesson.clear_octaves):
            kind = "others"
        elif track.has_travelled:
            kind = "unlabelled"
        else:
            return
        self._crops.save(track, kind, self._name)
        for index, box in track.boxes.items():
            self._seen[index][kind].append(box)

    def _see_strays(self, frame: Frame) -> None:
        for _, number, box in self._lesson.survey.movers_in(frame.index).tolist():
            votes = self._lesson.mover_votes[number]
            if not votes.evidence:
                stray = self._strays.setdefault(number, Track(f"mover-{number}", votes))
                stray.see(frame, tuple(box.tolist()), self._crops.folder)

    def _sort_movers(self, tracked: dict[int, TrackBoxes]) -> None:
        labelled = Counter[int]()
        for index, boxes in tracked.items():
            movers = self._lesson.survey.movers_in(index)
            wanted = np.vstack([self._lesson.labels[index].sure.boxes, boxes.wanted])
            labelled.update(movers["track"][overlap(movers["box"], wanted, TOUCH)].tolist())
        for number, votes in self._lesson.mover_votes.items():
            kind = "others" if number in self._lesson.other_movers else "unlabelled"
            if labelled[number] >= LABELLED_SHARE * votes.looks.total():
                kind = "wanted"
            elif number in self._strays:
                self._crops.save(self._strays[number], kind, self._name)
            self.looks[kind] += votes.looks.total()
