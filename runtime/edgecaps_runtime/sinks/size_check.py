"""A sink that warns once when a camera's objects are not of the size that the model was trained for."""

import logging
import statistics
from collections import defaultdict
from collections.abc import Sequence

from edgecaps_runtime.imaging.framing import Framing, reframe
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Size

log = logging.getLogger(__name__)

EVERY = 5  # One frame in this many is sampled.
ENOUGH, MIN_TRACKS = 300, 20  # The check needs `ENOUGH` boxes during a run, and `MIN_TRACKS` boxes when the run ends.
# The objects' median size may be up to MAX_SIZE_RATIO times the largest size that the model was trained for, and down
# to MIN_SIZE_RATIO times the smallest. Little accuracy is lost within that range.
MAX_SIZE_RATIO, MIN_SIZE_RATIO = 1.25, 0.8
# Training never chooses a model input whose side is longer than this many pixels. An input of this size also suits any
# larger object.
MAX_INPUT_SIDE = 32


class SizeCheck:
    def __init__(self, sizes: Sequence[Size], framing: Framing) -> None:
        self._sides, self._framing = list(map(max, sizes)), framing
        self._seen: dict[str, list[float]] = defaultdict(list)
        self._warned: set[str] = set()

    def write(self, result: Result) -> None:
        if result.frame.index % EVERY or (source := result.frame.source_name) in self._warned:
            return
        boxes = [reframe(found.inner_box, self._framing) for found in result.objects if not found.predicted]
        self._seen[source] += [max(x2 - x1, y2 - y1) for x1, y1, x2, y2 in boxes]
        if len(self._seen[source]) >= ENOUGH:
            self._judge(source, self._seen.pop(source))

    def close(self) -> None:
        for source, sides in self._seen.items():
            if len(sides) >= MIN_TRACKS:
                self._judge(source, sides)

    def _judge(self, source: str, sides: list[float]) -> None:
        low, *_, high = (min(max(round(side), 4), 64) for side in statistics.quantiles(sides, n=10))
        median, smallest, largest = statistics.median(sides), self._sides[0], self._sides[-1]
        if median > MAX_SIZE_RATIO * largest and largest < MAX_INPUT_SIDE:
            problem = f"the model takes only {largest}, so detail is thrown away"
        elif median < MIN_SIZE_RATIO * smallest:
            problem = f"the model was trained for {smallest} or more, so it will name them poorly"
        else:
            return
        self._warned.add(source)
        wanted = f"{low}-{high}" if low < high else low
        log.warning(
            "%s: most crops are about %d pixels, and %s. Train with --vlr %s.", source, round(median), problem, wanted
        )
