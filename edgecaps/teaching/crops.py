"""The tracks that the teacher has labelled, as a folder of crops for `edgecaps review` and `edgecaps train`."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from edgecaps.data.footage.crops import STRETCHES, empty_box
from edgecaps.progress import progress_bar
from edgecaps.teaching.labels import Labels
from edgecaps.teaching.tracks import Track, follow, small_crop
from edgecaps.teaching.videos import Video
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.imaging.boxes import intersections, sizes
from edgecaps_runtime.imaging.cropping import MIN_SIDE
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.inference.metadata import REJECTED, UNSORTED
from edgecaps_runtime.sinks.crops import CropFolder
from edgecaps_runtime.types import Frame

# The margin keeps an object's surroundings in the crop, because the surroundings show how large the object is.
FRAMING = Framing(aspect=1.0, margin=2.0)
# At most about this many crops are saved, however long the videos are. Each class gets an equal share.
CROPS = 15_000
MAX_MEGABYTES = 2000
# A class needs this share of a track's votes. If no class has that share, the track is left unsorted.
CLEAR_SHARE = 0.6
UNSORTED_CROPS = 4


class TaughtCrops:
    def __init__(self, path: Path, classes: Sequence[str], labels: Sequence[Mapping[int, Labels]]) -> None:
        """Prepares the crop folder. `labels` has an entry for each video, which maps frame indices to labels."""
        # This counts the saved tracks of each class.
        self.tracks = Counter[str]()
        self._folder, self._classes, self._labels = CropFolder(path, FRAMING, MAX_MEGABYTES), classes, labels
        named = np.concatenate([one.scores.argmax(axis=1) for own in labels for one in own.values()])
        self._crops_an_answer = CROPS / len(classes) / np.maximum(np.bincount(named, minlength=len(classes)), 1)

    def cut_tracks(self, videos: Sequence[Video], last: int | None, detector: Detector) -> None:
        with progress_bar("Following the objects", sum(map(len, self._labels))) as advance:
            for number, (video, labels) in enumerate(zip(videos, self._labels, strict=True), 1):
                for frame, ended in follow(video, last, labels, detector, self._folder) if labels else ():
                    for track in ended:
                        self._save(track, f"{number}-{video.path.stem}-track-{track.id}")
                    advance(frame.index in labels)

    def cut_background(self, videos: Sequence[Video]) -> None:
        """Saves crops of empty places, and of objects whose class is not wanted, as a negative class.

        This gives a recognizer its second class when only one class is wanted.
        """
        for number, (video, labels) in enumerate(zip(videos, self._labels, strict=True), 1):
            for frame in video.frames(length := max(labels) + 1) if labels else ():
                if frame.index in labels:
                    group = f"{number}-{video.path.stem}-stretch-{frame.index * STRETCHES // length}"
                    self._folder.mark_guess(REJECTED, group)
                    self._save_background(frame, labels[frame.index], group)

    def _save(self, track: Track, name: str) -> None:
        best = int(track.votes.argmax())
        is_clear = track.votes[best] >= CLEAR_SHARE * track.votes.sum()
        label = self._classes[best] if is_clear else UNSORTED
        count = math.ceil(track.answers * self._crops_an_answer[best]) if is_clear else UNSORTED_CROPS
        # Sorting by size makes sure that the largest and sharpest crop is always saved.
        by_size = sorted(track.crops, key=lambda crop: -crop[1].width)
        self._folder.mark_guess(label, name)
        for at in np.unique(np.linspace(0, len(by_size) - 1, min(count, len(by_size))).round().astype(int)).tolist():
            self._folder.save(by_size[at][1], label, name, str(by_size[at][0]))
        self.tracks[label] += 1

    def _save_background(self, frame: Frame, labels: Labels, group: str) -> None:
        taken = np.vstack([labels.boxes, labels.doubtful]).tolist()
        places = [box for n in range(3 * bool(taken)) for box in empty_box(taken, frame.image, 3 * frame.index + n)]
        apart = labels.others[~intersections(labels.others, np.array(taken).reshape(-1, 4)).any(axis=1)]
        for number, box in enumerate([*places, *apart[sizes(apart).min(axis=1) >= MIN_SIDE][:2].tolist()]):
            self._folder.save(small_crop(self._folder, frame, box), REJECTED, group, f"{frame.index}-{number}")
