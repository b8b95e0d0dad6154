"""Everything that the loop remembers about one source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edgecaps_runtime.analytics.zones import Zone, is_watched
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.imaging.cropping import clip, trim
from edgecaps_runtime.tracking.labels import ScoreSmoother
from edgecaps_runtime.tracking.tracker import Track, Tracker
from edgecaps_runtime.types import Box, Change, Frame, Result, TrackedObject

SHOW_UNSEEN_FOR = 2  # frames for which a track is still reported, where it is expected
OUTAGE_SECONDS = 3.0  # after a longer gap, what is in view is no longer what was
MAX_BOXES = 2000


@dataclass(frozen=True)
class LabelPolicy:
    """From a verdict to a label."""

    classes: Sequence[str] = ()
    threshold: float = 0.0
    ignored: frozenset[str] = frozenset()

    def label(self, verdict: ScoreSmoother) -> str | None:
        return self.classes[verdict.best] if verdict.best is not None and verdict.score >= self.threshold else None

    def silences(self, verdict: ScoreSmoother) -> bool:
        return verdict.best is not None and self.classes[verdict.best] in self.ignored


class View:
    def __init__(self, detector: Detector, zones: Sequence[Zone], naming: LabelPolicy, ids: Iterator[int]) -> None:
        self._detector, self._zones, self._naming = detector, zones, naming
        self._tracker = Tracker(detector.confirm_after, ids)
        self._frame: Frame | None = None
        self._ended: list[Track] = []
        self._last_seen: dict[int, TrackedObject] = {}
        self._names: dict[int, str] = {}

    def detect(self, frame: Frame) -> list[Box]:
        last, self._frame = self._frame, frame
        if last and (last.image.shape != frame.image.shape or _was_outage(last, frame)):
            self._ended += self._tracker.end_all()
        expected = self._tracker.advance(frame.index - last.index if last else 1)
        boxes = [inside for box in self._detector(frame.image, expected) if (inside := clip(box, frame.image))]
        return [box for box in boxes if is_watched(box, self._zones)][:MAX_BOXES] if self._zones else boxes[:MAX_BOXES]

    def follow(self, frame: Frame, boxes: Sequence[Box]) -> list[tuple[ScoreSmoother, Box]]:
        """Update the tracks, and return the verdicts that want a reading, each with the box to read."""
        self._ended += self._tracker.update(boxes)
        return [
            (track.verdict, trim(box, self._detector.rim))
            for track in self._tracker.tracks
            if track.id and not track.missed and track.verdict.wants_reading() and (box := clip(track.box, frame.image))
        ]

    def report(self, frame: Frame) -> Result:
        objects, changes = [], self._endings()
        for track in self._tracker.tracks:
            verdict = track.verdict
            if not track.id or track.missed > SHOW_UNSEEN_FOR or self._naming.silences(verdict):
                continue
            if box := clip(track.box, frame.image):
                pixels = round(box[0]), round(box[1]), round(box[2]), round(box[3])
                label, inner = self._naming.label(verdict), trim(box, self._detector.rim)
                found = TrackedObject(track.id, pixels, label, verdict.score, inner, verdict.crop)
                objects.append(found)
                self._last_seen[track.id] = found
                if found.label is not None and found.label != self._names.get(track.id):
                    changes.append(Change("changed" if track.id in self._names else "named", found))
                    self._names[track.id] = found.label
        return Result(frame, objects, changes, {zone.name: zone.read(objects) for zone in self._zones if zone.reading})

    def finish(self) -> Result | None:
        self._ended += self._tracker.end_all()
        return Result(self._frame, [], self._endings(), {}, closing=True) if self._frame else None

    def _endings(self) -> list[Change]:
        ended, self._ended = self._ended, []
        for track in ended:
            self._names.pop(track.id, None)
        return [Change("ended", self._last_seen.pop(track.id)) for track in ended if track.id in self._last_seen]


def _was_outage(last: Frame, frame: Frame) -> bool:
    return frame.time - last.time > max(OUTAGE_SECONDS, 3 / frame.fps)
