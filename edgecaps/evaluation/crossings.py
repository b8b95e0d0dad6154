"""Comparison of the line crossings that a pipeline counts with the crossings of the ground truth tracks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from edgecaps.data.formats.mot import Truth
from edgecaps.data.formats.tally import Tallied
from edgecaps_runtime.counting.counter import RegionCounter
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN, TrackedObject

# The keys are (line, direction, label).
Crossed = Counter[tuple[str, str, str]]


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
    """The counted line crossings, and those of the true tracks.

    The true tracks are counted by the same rule as the pipeline's tracks, so every difference is the pipeline's error.
    """

    def __init__(self, truth: Truth, first_frame: int, ignored_labels: Sequence[str]) -> None:
        self._ignored = ignored_labels
        self.log, self.true = CrossingLog(first_frame), Crossed()
        self._truth, self._first_frame, self._counting = truth, first_frame, RegionCounter(Regions())
        self._last_frames = {true.id: index for index in sorted(truth.frames) for true in truth.frames[index]}
        self._regions: Regions | None = None
        self._in_view: set[int] = set()

    def add(self, result: Result) -> None:
        """Adds a frame's result. Every result must be added, including those before the first frame that is scored."""
        frame = result.frame
        if result.regions is not self._regions:
            self._regions = result.regions
            self._counting.redraw(Regions(lines=result.regions.lines))
        boxes = [true for true in self._truth.frames.get(frame.index, []) if true.counts]
        boxes = [true for true in boxes if result.regions.follows(true.box) and true.label not in self._ignored]
        objects = [TrackedObject(one.id, one.box, one.label, 1, False, 0, one.box, None) for one in boxes]
        crossings = self._counting.update(objects, [], frame.time).crossings
        self._in_view |= {true.id for true in boxes}
        ended = {one for one in self._in_view if frame.is_last or self._last_frames[one] <= frame.index}
        self._in_view -= ended
        crossings += self._counting.update([], ended, frame.time).crossings
        if frame.index >= self._first_frame:
            self.true.update((line, direction, label or UNKNOWN) for line, direction, _, label in crossings)
        self.log.add(result)


def line_figures(names: Sequence[str], counted: Crossed, true: Crossed) -> list[dict[str, Any]]:
    def figures(name: str, direction: str) -> dict[str, Any]:
        keys = sorted(key for key in counted.keys() | true.keys() if key[:2] == (name, direction))
        classes = [{"label": key[2], "counted": counted[key], "true": true[key]} for key in keys]
        totals = {side: sum(amounts[key] for key in keys) for side, amounts in (("counted", counted), ("true", true))}
        return {"name": name, "direction": direction, **totals, "classes": classes}

    return [figures(name, direction) for name in names for direction in ("in", "out")]
