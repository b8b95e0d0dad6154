"""Running models: a session for any ONNX file or engine, and the recognizer on top of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array

Tensors = Mapping[str, Array]


class TensorSpec(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # -1 where a side is dynamic


class Held(NamedTuple):
    """An array that a session keeps, so that it need not go up to the GPU again."""

    number: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


Feeds = Mapping[str, Array | Held]


@dataclass
class Traffic:
    """What a session has done so far."""

    seconds: float = 0.0  # The time that was spent in `run`.
    bytes_up: int = 0
    bytes_down: int = 0

    def note_run(self, feeds: Feeds, outputs: Tensors, seconds: float) -> None:
        self.seconds += seconds
        self.bytes_up += sum(feed.nbytes for feed in feeds.values() if not isinstance(feed, Held))
        self.bytes_down += sum(output.nbytes for output in outputs.values())


class Session(Protocol):
    name: str  # of what does the arithmetic
    on_gpu: bool
    metadata: dict[str, str]  # the ONNX file's
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    batch_sizes: tuple[int, ...]  # ascending: those to pad a batch to. Empty if any will do
    traffic: Traffic

    def run(self, feeds: Feeds) -> dict[str, Array]:
        """Every output by name, for an array of the right type and shape for each input."""

    def hold(self, array: Array) -> Held:
        """Keeps a copy of an array that fits the first input. The result can be fed in its place until released."""

    def release(self, held: Held) -> None: ...

    def time_phases(self, feeds: Tensors) -> dict[str, float]:
        """Run, and return the milliseconds of each phase; `latency` is the whole."""

    def time_layers(self, feeds: Tensors, repeats: int) -> dict[str, float]:
        """Mean milliseconds a layer, from the backend's own profiler."""

    def close(self) -> None: ...


def check_feeds(feeds: Feeds, inputs: Mapping[str, TensorSpec], model: object) -> None:
    if feeds.keys() != inputs.keys():
        raise UserError(f"{model} takes the inputs {', '.join(inputs)}, not {', '.join(feeds)}. Check the model.")
    for name, (dtype, shape) in inputs.items():
        array = feeds[name]
        sides = zip(shape, array.shape, strict=True)
        fits = len(array.shape) == len(shape) and all(side in (-1, got) for side, got in sides)
        if array.dtype != dtype or (shape and not fits):  # onnxruntime gives an unknown rank as no sides
            raise UserError(f"{name} of {model} is {dtype} {shape}, not {array.dtype} {array.shape}. Check the model.")


def noise(shape: tuple[int, ...], dtype: np.dtype[Any], rng: np.random.Generator) -> Array:
    """Random pixels, for the types that pixels come in. Other integers may be indices, so they are 0."""
    return np.asarray(rng.random(shape, np.float32) * (255 if dtype == np.uint8 else 1), dtype)
