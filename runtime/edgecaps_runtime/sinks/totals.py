"""A sink that keeps the counts and readings with which a run ends."""

from typing import Any

from edgecaps_runtime.counting.counter import summed
from edgecaps_runtime.result import Result


class Totals:
    def __init__(self) -> None:
        self._sources: dict[int, dict[str, Any]] = {}

    def write(self, result: Result) -> None:
        # A source's totals come from the result of the frame that is marked `is_last`. If the run stopped before such a
        # frame, they come from the closing result, which is the extra result that ends the remaining tracks. A closing
        # result that repeats an `is_last` frame adds nothing, and is ignored.
        if result.closing != result.frame.is_last:
            own = {"counts": result.counts, "readings": result.readings, "values": result.values}
            self._sources[result.frame.source] = {"source": result.frame.source_name} | own

    def close(self) -> None:
        """Does nothing, because the totals are read after the run."""

    def to_json(self) -> dict[str, Any]:
        sources = [self._sources[position] for position in sorted(self._sources)]
        return {"counts": summed(source["counts"] for source in sources), "sources": sources}
