"""A sink that keeps the counts and readings with which a run ends."""

from typing import Any

from edgecaps_runtime.analytics.counting import summed
from edgecaps_runtime.result import Result


class Totals:
    def __init__(self) -> None:
        self._sources: dict[int, dict[str, Any]] = {}

    def write(self, result: Result) -> None:
        # Totals come from a last frame or from a closing result. A closing result after a last frame adds nothing.
        if result.closing != result.frame.is_last:
            own = {"counts": result.counts, "readings": result.readings, "values": result.values}
            self._sources[result.frame.source] = {"source": result.frame.source_name} | own

    def close(self) -> None:
        """Does nothing, because the totals are read after the run."""

    def to_json(self) -> dict[str, Any]:
        sources = [self._sources[position] for position in sorted(self._sources)]
        return {"counts": summed(source["counts"] for source in sources), "sources": sources}
