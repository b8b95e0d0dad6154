"""A sink that keeps the counts and readings with which a run ends."""

from typing import Any

from edgecaps_runtime.counting.counter import summed
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink


class Totals(Sink):
    def __init__(self) -> None:
        self._sources: dict[int, dict[str, Any]] = {}

    def write(self, result: Result) -> None:
        if result.frame.is_last:
            totals = {"counts": result.counts, "readings": result.readings, "values": result.values}
            self._sources[result.frame.source] = {"source": result.frame.source_name} | totals

    def to_json(self) -> dict[str, Any]:
        sources = [self._sources[position] for position in sorted(self._sources)]
        return {"counts": summed(source["counts"] for source in sources), "sources": sources}
