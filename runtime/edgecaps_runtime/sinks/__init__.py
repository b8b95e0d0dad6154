"""Sinks: the outputs that results are written to."""

from typing import Protocol

from edgecaps_runtime.result import Result


class Sink(Protocol):
    def write(self, result: Result) -> None: ...

    def close(self) -> None:
        return  # A sink with nothing to close inherits this.
