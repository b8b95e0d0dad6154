"""A sink that warns once when a camera's objects are not of the size that the model was trained for."""

import logging
import statistics
from collections import defaultdict
from collections.abc import Sequence

from edgecaps_runtime.imaging.framing import Framing, reframe
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Size

log = logging.getLogger(__name__)

FRAME_STEP = 5
ENOUGH_BOXES, ENOUGH_BOXES_AT_END = 300, 20
# Little accuracy is lost while the median size is within these ratios of the smallest and the largest trained size.
MIN_SIZE_RATIO, MAX_SIZE_RATIO = 0.8, 1.25
MAX_INPUT_SIDE = 32  # pixels. Training never chooses a larger input, and this one suits any larger object.


class SizeCheck:
    def __init__(self, sizes: Sequence[Size], framing: Framing) -> None:
        self._smallest, self._largest = max(sizes[0]), max(sizes[-1])
        self._framing = framing
        self._seen: dict[str, list[float]] = defaultdict(list)  # the crops' longer sides, by source
        self._warned: set[str] = set()

    def write(self, result: Result) -> None:
        source = result.frame.source_name
        if result.frame.index % FRAME_STEP or source in self._warned:
            return
        boxes = [reframe(found.inner_box, self._framing) for found in result.objects if not found.predicted]
        self._seen[source] += [max(x2 - x1, y2 - y1) for x1, y1, x2, y2 in boxes]
        if len(self._seen[source]) >= ENOUGH_BOXES:
            self._judge(source, self._seen.pop(source))

    def close(self) -> None:
        for source, sides in self._seen.items():
            if len(sides) >= ENOUGH_BOXES_AT_END:
                self._judge(source, sides)

    def _judge(self, source: str, sides: list[float]) -> None:
        median = statistics.median(sides)
        if median > MAX_SIZE_RATIO * self._largest and self._largest < MAX_INPUT_SIDE:
            problem = f"the model takes only {self._largest}, so detail is thrown away"
        elif median < MIN_SIZE_RATIO * self._smallest:
            problem = f"the model was trained for {self._smallest} or more, so it will name them poorly"
        else:
            return
        self._warned.add(source)
        low, *_, high = (min(max(round(decile), 4), 64) for decile in statistics.quantiles(sides, n=10))
        wanted = f"{low}-{high}" if low < high else low
        log.warning(
            "%s: most crops are about %d pixels, and %s. Train with --vlr %s.", source, round(median), problem, wanted
        )
