"""The stage that turns one camera's tracks and their classifications into results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.counting.counter import RegionCounter
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.imaging.cropping import clip, trim
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.meters.readings import Digit, Reader
from edgecaps_runtime.result import Result
from edgecaps_runtime.tracking.labels import LabelPolicy, Votes
from edgecaps_runtime.tracking.lifecycle import Lifecycle
from edgecaps_runtime.tracking.roles import Confirmed, confirmed, is_counted, is_shown
from edgecaps_runtime.types import Array, Box, BoxTraits, Detections, Frame, SavedState, TrackedObject, Trouble


class Tracked(NamedTuple):
    frame: Frame
    time: float  # This is the time in seconds on the clock that `Camera` keeps, which never runs backwards.
    tracks: list[Confirmed]
    traits: BoxTraits
    due: list[int]  # These are the ids of the "due" tracks, which are the tracks to classify in this frame.
    boxes: Array  # [len(due), 4]: the box to crop for each due track
    images: list[Array]  # The recognizer takes a crop of each of these frames, the newest first.
    trouble: Trouble | None
    class_scores: Array | None  # [len(due), classes]: the detector's class scores for each due track


class Classified(NamedTuple):
    """The output of classification, with one row for each track that was due."""

    scores: Array
    crops: Array | Sequence[None]  # There are no crops when the scores come from the detector's own classes.


class Reporter:
    def __init__(self, regions: Regions, labels: LabelPolicy) -> None:
        self._labels, self._lifecycle, self._counting = labels, Lifecycle(), RegionCounter(regions)
        self._readers: list[Reader] = []
        self._votes: dict[int, Votes] = {}  # The keys are the ids of the live tracks.
        self._renamed: list[tuple[str, str]] = []  # The next result reports these pairs of an old and a new name.
        self.place(regions)

    def place(self, regions: Regions) -> None:
        """Sets the zones and lines, which must already be scaled to the frame's size."""
        self._regions, readers = regions, {reader.zone.name: reader for reader in self._readers}
        self._counting.place(regions)
        self._readers = []
        for zone in regions.zones:
            if zone.reading:
                known = readers.get(zone.name)
                is_same = known and known.zone.reading == zone.reading
                self._readers.append(known if known and is_same else Reader(zone, zone.reading, self._labels))
                self._readers[-1].zone = zone

    def redraw(self, regions: Regions, renamed: Mapping[str, str]) -> None:
        """Applies a user's edits to the zones and lines. A renamed zone or line keeps its counts or its reading."""
        for old, new in renamed.items():
            self._counting.rename(old, new)
        for reader in self._readers:
            reader.zone = replace(reader.zone, name=renamed.get(reader.zone.name, reader.zone.name))
        self._renamed += renamed.items()
        self.place(regions)
        self._counting.redraw(regions)

    def restore(self, earlier: SavedState) -> None:
        self._counting.restore(earlier.totals)
        for reader in self._readers:
            reader.recall(earlier.readings.get(reader.zone.name, []))

    def plan(
        self, frame: Frame, time: float, table: Array, traits: BoxTraits, images: list[Array], found: Detections
    ) -> Tracked:
        """Chooses the tracks of the tracker's `table` that are due to be classified."""
        tracks, due, boxes, rows = confirmed(table), [], [], []
        for track in tracks:
            votes = self._votes.get(track.id) or self._votes.setdefault(track.id, Votes())
            votes.has_travelled = track.has_travelled
            if track.misses or track.is_merged:
                continue
            is_due = votes.is_due(time) or any(reader.zone.holds(track.box) for reader in self._readers)
            if is_due and (box := clip(track.box, frame.image)):
                due.append(track.id)
                boxes.append(trim(box, traits.rim))
                rows.append(track.detection)
        crop_boxes = np.array(boxes, float).reshape(-1, 4)
        class_scores = None if found.class_scores is None else found.class_scores[rows]
        return Tracked(frame, time, tracks, traits, due, crop_boxes, images, found.trouble, class_scores)

    def report(self, tracked: Tracked, classified: Classified | None) -> Result:
        frame, time, tracks, view = tracked.frame, tracked.time, tracked.tracks, size_of(tracked.frame.image)
        for track_id, scores, crop in zip(tracked.due, *classified, strict=True) if classified else ():
            self._votes[track_id].add(scores, time)
            self._votes[track_id].crop = crop
        objects = [
            self._described(track, box, tracked)
            for track in tracks
            if is_shown(track, time, view, tracked.traits.blobs) and not self._labels.ignores(self._votes[track.id])
            if (box := clip(track.box, frame.image))
        ]
        for reader in self._readers:
            digits = [Digit(one.box, not one.misses, one.last_seen, self._votes[one.id].latest) for one in tracks]
            reader.update(frame.image, digits, time)
        return self._result(frame, objects, {track.id for track in tracks}, tracked.trouble)

    def finish(self, frame: Frame, time: float) -> Result:
        for reader in self._readers:
            reader.finish(time)
        return self.end_tracks(frame)

    def end_tracks(self, frame: Frame) -> Result:
        return self._result(frame, [], set(), None, closing=True)

    def _result(
        self,
        frame: Frame,
        objects: list[TrackedObject],
        live: set[int],
        trouble: Trouble | None,
        *,
        closing: bool = False,
    ) -> Result:
        ended = [track_id for track_id in self._votes if track_id not in live]
        for track_id in ended:
            del self._votes[track_id]
        shown = [found for found in objects if self._regions.shows(found.box)]
        tally = self._counting.update(objects, ended, frame.time)
        for track_id in tally.settled.keys() & live:
            self._votes[track_id].is_final = True
        finished = [track for track in tally.finished if track.track in self._lifecycle.latest or track.zones]
        renamed, self._renamed = self._renamed, []
        return Result(
            frame,
            shown,
            self._lifecycle.changes(shown, ended),
            {reader.zone.name: reader.settled.text for reader in self._readers},
            closing,
            {reader.zone.name: reader.settled.value for reader in self._readers},
            tally.counts,
            tally.final_counts,
            tally.crossings,
            finished,
            trouble,
            self._regions,
            tally.entries,
            tally.visits,
            tally.settled,
            renamed,
        )

    def _described(self, track: Confirmed, box: Box, tracked: Tracked) -> TrackedObject:
        votes, before = self._votes[track.id], self._lifecycle.latest.get(track.id)
        return TrackedObject(
            track.id,
            (round(box[0]), round(box[1]), round(box[2]), round(box[3])),
            self._labels.label(votes),
            votes.score,
            predicted=bool(track.misses) or track.is_merged,
            began=before.began if before else tracked.frame.time,
            inner_box=trim(box, tracked.traits.rim),
            crop=votes.crop,
            zones=tuple(zone.name for zone in self._regions.zones if zone.holds(box)),
            origin=None if before else (track.start, tracked.time - track.began),
            followed=bool(track.misses) and track.is_followed,
            counted=is_counted(track, tracked.time, tracked.traits.blobs),
        )
