"""Comparison of the line crossings that a pipeline counts with the crossings of the ground truth tracks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from edgecaps.data.formats.mot import Truth
from edgecaps.data.formats.tally import Tallied
from edgecaps.options.regions import LineOptions
from edgecaps_runtime.counting.counter import RegionCounter
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN, TrackedObject

Crossed = Counter[tuple[str, str, str]]  # by line, direction and label


class CrossingLog:
    """The crossings that a pipeline counts, each under its final label."""

    def __init__(self, first_frame: int = 0) -> None:
        self.crossings: list[Tallied] = []
        self._first_frame = first_frame
        self._unsettled: dict[int, list[Tallied]] = {}

    def add(self, result: Result) -> None:
        if result.frame.index >= self._first_frame:
            for line, direction, track, _ in result.crossings:
                self._unsettled.setdefault(track, []).append(Tallied(line, direction, result.frame.time, None))
        for track, label in result.settled.items():
            self.crossings += [one._replace(label=label) for one in self._unsettled.pop(track, [])]

    def totals(self) -> Crossed:
        return Counter((one.line, one.direction, str(one.label)) for one in self.crossings)


class CrossingScorer:
    """Counts the true tracks by the pipeline's own rule, so every difference from its counts is its error."""

    def __init__(self, truth: Truth, first_frame: int, ignored_labels: Sequence[str]) -> None:
        self.log = CrossingLog(first_frame)
        self.true = Crossed()
        self._truth = truth
        self._first_frame = first_frame
        self._ignored = ignored_labels
        self._counter = RegionCounter(Regions())
        self._last_frames = {true.id: index for index in sorted(truth.frames) for true in truth.frames[index]}
        self._regions: Regions | None = None
        self._in_view: set[int] = set()

    def add(self, result: Result) -> None:
        """Every result must be added, including those before the first frame that is scored."""
        frame = result.frame
        if result.regions is not self._regions:
            self._regions = result.regions
            self._counter.set_regions(Regions(lines=result.regions.lines))
        boxes = [true for true in self._truth.frames.get(frame.index, []) if true.counts]
        boxes = [true for true in boxes if result.regions.follows(true.box) and true.label not in self._ignored]
        objects = [TrackedObject(true.id, true.box, true.label, 1, False, 0, true.box, None) for true in boxes]
        crossings = self._counter.update(objects, [], frame.time).crossings
        self._in_view |= {true.id for true in boxes}
        ended = {track for track in self._in_view if frame.is_last or self._last_frames[track] <= frame.index}
        self._in_view -= ended
        crossings += self._counter.update([], ended, frame.time).crossings
        if frame.index >= self._first_frame:
            self.true.update((line, direction, label or UNKNOWN) for line, direction, _, label in crossings)
        self.log.add(result)


def line_figures(lines: Sequence[LineOptions], counted: Crossed, truth: Crossed | None) -> list[dict[str, Any]]:
    true = truth or Crossed()

    def figures(name: str, direction: str, direction_name: str) -> dict[str, Any]:
        keys = sorted(key for key in counted.keys() | true.keys() if key[:2] == (name, direction))
        return {
            "name": name,
            "direction": direction,
            "direction_name": direction_name,
            "counted": sum(counted[key] for key in keys),
            "true": None if truth is None else sum(true[key] for key in keys),
            "classes": [
                {"label": key[2], "counted": counted[key], "true": None if truth is None else true[key]} for key in keys
            ],
        }

    return [figures(str(line.name), *direction) for line in lines for direction in line.directions.items()]
