"""Counts by label: crossings of lines, and entries, occupancy and time spent in zones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from edgecaps_runtime.counting.lines import Line, LineSide, margin_of
from edgecaps_runtime.counting.zones import Regions, centre
from edgecaps_runtime.types import UNKNOWN, Counts, Crossing, Direction, Entry, TrackedObject, TrackSummary, Visit

LABEL_SECONDS = 10.0  # A new count is pending for this long: it moves with its track's label.

Totals = dict[tuple[str, str, str], float]  # by line or zone, kind of count, and label


class FrameCounts(NamedTuple):
    """The fields of `Result` that come from counting."""

    counts: Counts
    final_counts: Counts
    crossings: list[Crossing]
    finished: list[TrackSummary]
    entries: list[Entry]
    visits: list[Visit]
    settled: dict[int, str]

    def with_ending(self, ending: "FrameCounts") -> "FrameCounts":
        """Adds what was counted when the stream's remaining tracks ended. The occupancy stays that of the frame."""
        counts = dict(self.counts)
        for name, kinds in ending.counts.items():
            counts[name] = counts[name] | {kind: labels for kind, labels in kinds.items() if kind != "occupancy"}
        return self._replace(
            counts=counts,
            final_counts=self.final_counts | ending.final_counts,
            crossings=self.crossings + ending.crossings,
            finished=self.finished + ending.finished,
            visits=self.visits + ending.visits,
            settled=self.settled | ending.settled,
        )


class TrackCounts:
    def __init__(self, found: TrackedObject, lines: Sequence[Line], time: float) -> None:
        # A track is shown some frames after it was first seen. At a low frame rate it has moved far by then, so
        # counting starts from its origin.
        box, age = found.origin or (found.box, 0.0)
        self.found = found
        self.last_time = time
        self.point = centre(box)  # where it was last counted
        self.point_time = time - age
        self.sides = [LineSide(line, box) for line in lines]
        self.inside: dict[str, float] = {}  # the zones that it is in, with the seconds spent there before this visit
        self.zone_seconds: dict[str, float] = {}
        self.crossings: dict[tuple[str, Direction], int] = Counter()
        self.pending: dict[tuple[str, str], float] = defaultdict(int)  # by line or zone, and kind of count
        self.pending_since = time

    def count(self, name: str, kind: str, amount: float = 1) -> None:
        if not self.pending:
            self.pending_since = self.last_time
        self.pending[name, kind] += amount

    def add_pending_to(self, totals: Totals) -> None:
        for (name, kind), amount in self.pending.items():
            totals[name, kind, self.found.label or UNKNOWN] += amount

    def cross(self, directions: Sequence[Direction | None]) -> list[Crossing]:
        """Counts the crossings, given a direction or None for each of `sides`."""
        crossed = [(side.line, way) for side, way in zip(self.sides, directions, strict=True) if way]
        # Of two lines that are crossed in one frame, the one further behind the object was crossed first.
        crossed.sort(key=lambda one: -one[0].distance(centre(self.found.box)))
        crossings = []
        for line, direction in crossed:
            self.count(line.name, direction)
            self.crossings[line.name, direction] += 1
            crossings.append(Crossing(line.name, direction, self.found.track, self.found.label))
        return crossings

    def leave(self, zone: str) -> Visit:
        return Visit(zone, self.found.track, self.zone_seconds[zone] - self.inside.pop(zone))

    def rename(self, old: str, new: str) -> None:
        for by_zone in self.inside, self.zone_seconds:
            if old in by_zone:
                by_zone[new] = by_zone.pop(old)
        _rename(self.pending, old, new)
        _rename(self.crossings, old, new)

    def set_lines(self, lines: Sequence[Line]) -> None:
        """A new or moved line is tested from the track's current position on, so drawing it counts no crossing."""
        known = {(side.line.start, side.line.end): side for side in self.sides}
        self.sides = []
        for line in lines:
            ends = line.start, line.end
            side = known.pop(ends) if ends in known else LineSide(line, self.found.box)
            side.line = line
            self.sides.append(side)

    def summary(self) -> TrackSummary:
        found = self.found
        return TrackSummary(
            found.track, found.label, found.score, found.began, self.last_time, self.zone_seconds, self.crossings
        )


class RegionCounter:
    def __init__(self, regions: Regions) -> None:
        self._tracks: dict[int, TrackCounts] = {}
        # A deleted line's totals stay, as they do in the history, and continue if a new line takes its name.
        self._final: Totals = defaultdict(int)
        self.set_regions_for_new_tracks(regions)

    def set_regions_for_new_tracks(self, regions: Regions) -> None:
        self._lines = regions.lines
        self._zones = [zone for zone in regions.zones if zone.counts]
        self._kinds = regions.counted()

    def set_regions(self, regions: Regions) -> None:
        """Sets the lines and zones, also for the tracks that are in view."""
        self.set_regions_for_new_tracks(regions)
        for track in self._tracks.values():
            track.set_lines(regions.lines)
            for zone in self._zones:
                if zone.holds(track.found.box):  # Drawing a zone over an object does not count as an entry.
                    seconds = track.zone_seconds.setdefault(zone.name, 0)
                    track.inside.setdefault(zone.name, seconds)

    def rename(self, renamed: Mapping[str, str]) -> None:
        for old, new in renamed.items():
            _rename(self._final, old, new)
            for track in self._tracks.values():
                track.rename(old, new)

    def restore(self, totals: Totals) -> None:
        self._final |= totals

    def update(self, objects: Sequence[TrackedObject], ended: Iterable[int], time: float) -> FrameCounts:
        counted = FrameCounts(counts={}, final_counts={}, crossings=[], finished=[], entries=[], visits=[], settled={})
        for track_id in ended:
            if track := self._tracks.pop(track_id, None):
                counted.crossings.extend(track.cross([side.end() for side in track.sides]))
                counted.visits.extend([track.leave(zone) for zone in list(track.inside)])
                self._finalize(track, counted)
                counted.finished.append(track.summary())
        for found in objects:
            if found.track not in self._tracks:
                self._tracks[found.track] = TrackCounts(found, self._lines, time)
            track = self._tracks[found.track]
            track.found = found
            track.last_time = time
            if found.counted:
                if self._kinds:
                    self._count_step(track, max(time - track.point_time, 0), counted)
                track.point = centre(found.box)
                track.point_time = time
        if self._kinds:
            counted.counts.update(self._nested(self._current_totals(objects)))
            counted.final_counts.update(self._nested(self._final))
        return counted

    def _count_step(self, track: TrackCounts, seconds: float, counted: FrameCounts) -> None:
        found = track.found
        point = centre(found.box)
        margin = margin_of(found.box)
        for zone in self._zones:
            share = zone.share_of(track.point, point)
            if share or zone.name in found.zones:
                before = track.zone_seconds.get(zone.name, 0)
                if zone.name not in track.inside:
                    track.inside[zone.name] = before
                    track.count(zone.name, "entries")
                    counted.entries.append(Entry(zone.name, "entries", found.track, found.label))
                track.count(zone.name, "seconds", share * seconds)
                track.zone_seconds[zone.name] = before + share * seconds
            if zone.name in track.inside and zone.name not in found.zones and zone.distance(point) > 2 * margin:
                counted.visits.append(track.leave(zone.name))
        # A box that is only predicted may drift across a line at which the real object stopped.
        if found.followed or not found.predicted:
            counted.crossings.extend(track.cross([side.move(found.box) for side in track.sides]))
        if track.last_time - track.pending_since > LABEL_SECONDS and found.label is not None:
            self._finalize(track, counted)

    def _finalize(self, track: TrackCounts, counted: FrameCounts) -> None:
        if track.pending:
            counted.settled[track.found.track] = track.found.label or UNKNOWN
            track.add_pending_to(self._final)
            track.pending.clear()

    def _current_totals(self, objects: Sequence[TrackedObject]) -> Totals:
        totals = defaultdict(int, self._final)
        for track in self._tracks.values():
            track.add_pending_to(totals)
        for found in objects:
            for zone in self._zones:
                if zone.name in found.zones and found.counted:
                    totals[zone.name, "occupancy", found.label or UNKNOWN] += 1
        return totals

    def _nested(self, totals: Totals) -> Counts:
        counts: Counts = {name: {kind: {} for kind in kinds} for name, kinds in self._kinds.items()}
        for (name, kind, label), amount in totals.items():
            if kind in counts.get(name, ()):
                counts[name][kind][label] = round(amount, 3)
        return counts


def _rename(amounts: dict[Any, Any], old: str, new: str) -> None:
    """Each key is a tuple that begins with a line's or a zone's name."""
    for key in [key for key in amounts if key[0] == old]:
        amount = amounts.pop(key)
        amounts[(new, *key[1:])] += amount


def summed(parts: Iterable[Counts]) -> Counts:
    """Adds up the counts of several cameras. Lines and zones that share a name are merged."""
    total: Counts = {}
    for counts in parts:
        for name, kinds in counts.items():
            for kind, labels in kinds.items():
                own = total.setdefault(name, {}).setdefault(kind, {})
                own |= {label: round(own.get(label, 0) + amount, 3) for label, amount in labels.items()}
    return total
