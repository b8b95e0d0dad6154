"""The labelling of one camera's confirmed tracks, which turns the tracker's rows into the objects of a result."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.imaging.cropping import clip, trim
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.tracking.confirmed import ConfirmedTrack, confirmed_rows
from edgecaps_runtime.tracking.labels import LabelPolicy
from edgecaps_runtime.tracking.roles import is_counted, is_shown
from edgecaps_runtime.types import Array, BoxTraits, Change, Frame, TrackedObject


class Due(NamedTuple):
    """The tracks to classify in this frame."""

    tracks: list[ConfirmedTrack]
    boxes: Array  # [len(tracks), 4], to crop


class Classified(NamedTuple):
    scores: Array  # [due tracks, classes]
    crops: Array | Sequence[None]  # The detector's own class scores come without crops.


class TrackLabeller:
    def __init__(self, policy: LabelPolicy) -> None:
        self._policy = policy
        self.tracks: list[ConfirmedTrack] = []  # the live ones, in the tracker's order
        self._by_id: dict[int, ConfirmedTrack] = {}  # An ended track stays here until `pop_ended`.

    def update(self, table: Array) -> None:
        self.tracks = []
        for row in confirmed_rows(table):
            if row.id not in self._by_id:
                self._by_id[row.id] = ConfirmedTrack(row)
            track = self._by_id[row.id]
            track.row = row
            track.votes.has_travelled = row.has_travelled
            self.tracks.append(track)

    def select_due(self, image: Array, time: float, traits: BoxTraits, regions: Regions) -> Due:
        tracks = []
        boxes = []
        for track in self.tracks:
            row = track.row
            if row.misses or row.is_merged:
                continue
            is_due = track.votes.is_due(time) or any(zone.holds(row.box) for zone in regions.meter_zones)
            box = clip(row.box, image) if is_due else None
            if box:
                tracks.append(track)
                boxes.append(trim(box, traits.rim))
        return Due(tracks, np.array(boxes, float).reshape(-1, 4))

    def vote(self, due: Due, classified: Classified, time: float) -> None:
        for track, scores, crop in zip(due.tracks, classified.scores, classified.crops, strict=True):
            track.votes.add(scores, time)
            track.crop = crop

    def objects(
        self, frame: Frame, time: float, traits: BoxTraits, regions: Regions, *, is_searched: bool
    ) -> list[TrackedObject]:
        view = size_of(frame.image)
        objects = []
        for track in self.tracks:
            row = track.row
            box = clip(row.box, frame.image)
            if not box or not is_shown(row, time, view, traits.blobs) or self._policy.ignores(track.votes):
                continue
            found = TrackedObject(
                track=row.id,
                box=(round(box[0]), round(box[1]), round(box[2]), round(box[3])),
                label=self._policy.label(track.votes),
                score=track.votes.score,
                predicted=bool(row.misses) or row.is_merged or not is_searched,
                began=track.last_shown.began if track.last_shown else frame.time,
                inner_box=trim(box, traits.rim),
                crop=track.crop,
                zones=tuple(zone.name for zone in regions.zones if zone.holds(box)),
                origin=None if track.last_shown else (row.start, time - row.began),
                followed=row.is_followed if row.misses else not is_searched,
                counted=is_counted(row, traits.blobs),
            )
            objects.append(found)
        return objects

    def pop_ended(self) -> dict[int, ConfirmedTrack]:
        live = {track.row.id for track in self.tracks}
        ended = [track_id for track_id in self._by_id if track_id not in live]
        return {track_id: self._by_id.pop(track_id) for track_id in ended}

    def mark_final(self, track_ids: Iterable[int]) -> None:
        for track_id in track_ids:
            if track := self._by_id.get(track_id):
                track.votes.is_final = True

    def changes(self, shown: Iterable[TrackedObject], ended: Iterable[ConfirmedTrack]) -> list[Change]:
        changes = [Change("ended", track.last_shown) for track in ended if track.last_shown]
        for found in shown:
            changes += self._by_id[found.track].show(found)
        return changes
