"""Comparison of the line crossings that a pipeline counts with the crossings of the ground truth tracks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from edgecaps.data.formats.mot import Truth
from edgecaps_runtime.analytics.counting import Counting
from edgecaps_runtime.analytics.zones import Regions
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN, Crossing, TrackedObject

# The keys are (line, direction, label).
Crossed = Counter[tuple[str, str, str]]


class CrossingScorer:
    """A tally of counted and true line crossings.

    The true tracks are counted by the same rule as the pipeline's tracks, so every difference is the pipeline's error.
    """

    def __init__(self, truth: Truth, first_frame: int, ignored_labels: Sequence[str]) -> None:
        self._ignored = ignored_labels
        self.counted, self.true = Crossed(), Crossed()
        self._truth, self._first_frame, self._counting = truth, first_frame, Counting(Regions())
        self._last_frames = {true.id: index for index in sorted(truth.frames) for true in truth.frames[index]}
        self._regions: Regions | None = None
        self._in_view: set[int] = set()
        # These crossings, keyed by track id, wait here until their track's label is final.
        self._unsettled: dict[int, list[Crossing]] = {}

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
            for crossing in result.crossings:
                self._unsettled.setdefault(crossing.track, []).append(crossing)
        for track, label in result.settled.items():
            self.counted.update((line, direction, label) for line, direction, *_ in self._unsettled.pop(track, []))


def line_figures(names: Sequence[str], scorers: Sequence[CrossingScorer]) -> list[dict[str, Any]]:
    counted, true = (sum((getattr(scorer, side) for scorer in scorers), Crossed()) for side in ("counted", "true"))

    def figures(name: str, direction: str) -> dict[str, Any]:
        keys = sorted(key for key in counted.keys() | true.keys() if key[:2] == (name, direction))
        classes = [{"label": key[2], "counted": counted[key], "true": true[key]} for key in keys]
        totals = {side: sum(amounts[key] for key in keys) for side, amounts in (("counted", counted), ("true", true))}
        return {"name": name, "direction": direction, **totals, "classes": classes}

    return [figures(name, direction) for name in names for direction in ("in", "out")]
