"""Counts by label: crossings of lines, and entries, occupancy and time spent in zones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from edgecaps_runtime.counting.lines import Line, LineSide, margin_of
from edgecaps_runtime.counting.zones import Regions, centre
from edgecaps_runtime.types import UNKNOWN, Counts, Crossing, Direction, Entry, TrackedObject, TrackSummary, Visit

# For this long after a track is counted, the count is pending. If the track's label changes in that time, the
# count moves to the new label.
LABEL_SECONDS = 10.0

Key = tuple[str, str]  # A key is the name of a line or zone, and the kind of count.


class Tally(NamedTuple):
    counts: Counts
    final_counts: Counts
    crossings: list[Crossing]
    finished: list[TrackSummary]
    entries: list[Entry]
    visits: list[Visit]
    settled: dict[int, str]


class TrackCounts:
    """The counting state of one track: its position, labels, crossings and zone visits."""

    def __init__(self, found: TrackedObject, regions: Regions, time: float) -> None:
        # A track is reported some frames after it was first seen. At a low frame rate it has moved far by then, so
        # counting starts from its `origin`, which is the box in which it was first seen.
        box, age = found.origin or (found.box, 0.0)
        self.found, self.last_time = found, time
        self.point, self.point_time = centre(box), time - age  # where and when it was last counted
        self.sides = [LineSide(line, box) for line in regions.lines]
        # This maps each zone that the track is in to the seconds that the track spent there before the current visit.
        self.inside: dict[str, float] = {}
        self.zone_seconds: dict[str, float] = {}
        self.crossings: dict[tuple[str, Direction], int] = Counter()
        # These amounts are already in the counts, but they may still move to another label.
        self.pending: dict[Key, float] = defaultdict(int)
        self.pending_since = time

    def count(self, key: Key, amount: float = 1) -> None:
        self.pending_since = self.pending_since if self.pending else self.last_time
        self.pending[key] += amount

    def rename(self, old: str, new: str) -> None:
        for by_zone in self.inside, self.zone_seconds:
            if old in by_zone:
                by_zone[new] = by_zone.pop(old)
        _rename(self.pending, old, new)
        _rename(self.crossings, old, new)

    def place(self, lines: Sequence[Line]) -> None:
        """Sets the lines that the track is tested against.

        A new or moved line is tested from the track's current position onwards, so drawing a line counts no crossing.
        """
        before: dict[object, LineSide | None] = {(side.line.start, side.line.end): side for side in self.sides}
        self.sides = [before.pop((one.start, one.end), None) or LineSide(one, self.found.box) for one in lines]
        for side, line in zip(self.sides, lines, strict=True):
            side.line = line

    def leave(self, zone: str) -> Visit:
        return Visit(zone, self.found.track, self.zone_seconds[zone] - self.inside.pop(zone))

    @property
    def label(self) -> str | None:
        return self.found.label

    def summary(self) -> TrackSummary:
        found = self.found
        return TrackSummary(
            found.track, found.label, found.score, found.began, self.last_time, self.zone_seconds, self.crossings
        )


class RegionCounter:
    def __init__(self, regions: Regions) -> None:
        self._histories: dict[int, TrackCounts] = {}
        # The totals of a deleted line stay here, as they do in the SQLite file that stores past counts. The totals
        # continue if a new line takes the same name.
        self._final: dict[tuple[str, str, str], float] = defaultdict(int)
        self.place(regions)

    def place(self, regions: Regions) -> None:
        """Sets the lines and zones to count at."""
        self._regions, self._kinds = regions, regions.counted()
        self._zones = [zone for zone in regions.zones if zone.counts]

    def redraw(self, regions: Regions) -> None:
        """Sets lines and zones that a user has edited while objects are in view, and updates the current tracks."""
        moved = [zone for zone in regions.zones if zone.counts and zone.name in self._kinds]
        self.place(regions)
        for history in self._histories.values():
            history.place(regions.lines)
            for zone in moved:  # Dragging a zone over an object does not count as an entry.
                if zone.holds(history.found.box):
                    history.inside.setdefault(zone.name, history.zone_seconds.setdefault(zone.name, 0))

    def rename(self, old: str, new: str) -> None:
        _rename(self._final, old, new)
        for history in self._histories.values():
            history.rename(old, new)

    def restore(self, totals: Mapping[tuple[str, str, str], float]) -> None:
        self._final |= totals

    def update(self, objects: Sequence[TrackedObject], ended: Iterable[int], time: float) -> Tally:
        tally = Tally({}, {}, [], [], [], [], {})
        for track in ended:
            if history := self._histories.pop(track, None):
                tally.crossings.extend(self._crossed(history, [side.end() for side in history.sides]))
                tally.visits.extend([history.leave(zone) for zone in list(history.inside)])
                self._finalize(history, tally)
                tally.finished.append(history.summary())
        for found in objects:
            if not (history := self._histories.get(found.track)):
                history = self._histories[found.track] = TrackCounts(found, self._regions, time)
            history.found, history.last_time = found, time
            if found.counted:
                if self._kinds:
                    self._follow(history, max(time - history.point_time, 0), tally)
                history.point, history.point_time = centre(found.box), time
        if not self._kinds:
            return tally
        return tally._replace(counts=self._nested(self._with_pending(objects)), final_counts=self._nested(self._final))

    def _follow(self, history: TrackCounts, seconds: float, tally: Tally) -> None:
        found = history.found
        point, margin = centre(found.box), margin_of(found.box)
        for zone in self._zones:
            if (share := zone.share_of(history.point, point)) or zone.name in found.zones:
                before = history.zone_seconds.get(zone.name, 0)
                if zone.name not in history.inside:
                    history.inside[zone.name] = before
                    history.count((zone.name, "entries"))
                    tally.entries.append(Entry(zone.name, "entries", found.track, history.label))
                history.count((zone.name, "seconds"), share * seconds)
                history.zone_seconds[zone.name] = before + share * seconds
            if zone.name in history.inside and zone.name not in found.zones and zone.distance(point) > 2 * margin:
                tally.visits.append(history.leave(zone.name))
        # A box that is only predicted may drift across a line at which the real object stopped.
        if found.followed or not found.predicted:
            tally.crossings.extend(self._crossed(history, [side.move(found.box) for side in history.sides]))
        if history.pending and history.last_time - history.pending_since > LABEL_SECONDS and history.label is not None:
            self._finalize(history, tally)

    def _crossed(self, history: TrackCounts, directions: Sequence[Direction | None]) -> list[Crossing]:
        crossings = []
        crossed = [
            (side.line, direction) for side, direction in zip(history.sides, directions, strict=True) if direction
        ]
        # If two lines are crossed in one frame, the line that is further behind the object was crossed first.
        for line, direction in sorted(crossed, key=lambda one: -one[0].distance(centre(history.found.box))):
            history.count((line.name, direction))
            history.crossings[line.name, direction] += 1
            crossings.append(Crossing(line.name, direction, history.found.track, history.label))
        return crossings

    def _finalize(self, history: TrackCounts, tally: Tally) -> None:
        if history.pending:
            tally.settled[history.found.track] = history.label or UNKNOWN
        for key, amount in history.pending.items():
            self._final[(*key, history.label or UNKNOWN)] += amount
        history.pending.clear()

    def _with_pending(self, objects: Sequence[TrackedObject]) -> dict[tuple[str, str, str], float]:
        amounts = defaultdict(int, self._final)
        for history in self._histories.values():
            for key, amount in history.pending.items():
                amounts[(*key, history.label or UNKNOWN)] += amount
        for found in objects:
            for zone in self._zones:
                if zone.name in found.zones and found.counted:
                    amounts[zone.name, "occupancy", self._histories[found.track].label or UNKNOWN] += 1
        return amounts

    def _nested(self, amounts: dict[tuple[str, str, str], float]) -> Counts:
        counts: Counts = {name: {kind: {} for kind in kinds} for name, kinds in self._kinds.items()}
        for (name, kind, label), amount in amounts.items():
            if kind in counts.get(name, ()):
                counts[name][kind][label] = round(amount, 3)
        return counts


def _rename(amounts: dict[Any, Any], old: str, new: str) -> None:
    """Moves amounts from the name `old` to `new`. Each key is a tuple that begins with a line's or a zone's name."""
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
