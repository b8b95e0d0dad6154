"""Running models: the backends, and the recognizer on top of them."""

from typing import Protocol

from edgecaps_runtime.inference.metadata import ModelInfo
from edgecaps_runtime.types import Array, Shape


class Backend(Protocol):
    name: str
    info: ModelInfo
    shape: Shape

    def run(self, crops: Array) -> dict[str, Array]:
        """The model's outputs by name, for one or more float32 crops [N, channels, height, width]."""

    def time_phases(self, crops: Array) -> dict[str, float]:
        """Run once and return the milliseconds of each phase; `latency` is the whole."""

    def time_layers(self, crops: Array, repeats: int) -> dict[str, float]:
        """Mean milliseconds a layer, from the backend's own profiler."""

    def close(self) -> None: ...
