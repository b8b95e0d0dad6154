"""Model inference: a session for any ONNX file or TensorRT engine, and the recognizer on top of a session."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array

Tensors = Mapping[str, Array]


class TensorSpec(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # A dynamic dimension is -1.


class Held(NamedTuple):
    """A handle to an array that a session keeps, so that the array need not be uploaded to the GPU again."""

    number: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


Feeds = Mapping[str, Array | Held]


@dataclass
class Traffic:
    seconds: float = 0.0  # spent in `Session.run` so far
    bytes_up: int = 0
    bytes_down: int = 0

    def note_run(self, feeds: Feeds, outputs: Tensors, seconds: float) -> None:
        self.seconds += seconds
        self.bytes_up += sum(feed.nbytes for feed in feeds.values() if not isinstance(feed, Held))
        self.bytes_down += sum(output.nbytes for output in outputs.values())


class Session(Protocol):
    name: str  # of the backend
    on_gpu: bool
    metadata: dict[str, str]  # of the ONNX file
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    batch_sizes: tuple[int, ...]  # A batch is padded to one of these. They ascend, and are empty if any size works.
    traffic: Traffic

    def run(self, feeds: Feeds) -> dict[str, Array]:
        """Returns every output by name."""

    def hold(self, array: Array) -> Held:
        """Copies an array that suits the model's first input. The handle can be fed in its place until released."""

    def release(self, held: Held) -> None: ...

    def time_phases(self, feeds: Tensors) -> dict[str, float]:
        """Returns the milliseconds of each phase of one inference, such as the upload, and their total as `latency`."""

    def time_layers(self, feeds: Tensors, repeats: int) -> dict[str, float]:
        """Returns the mean milliseconds of each layer, from the backend's own profiler."""

    def close(self) -> None: ...


def check_feeds(feeds: Feeds, inputs: Mapping[str, TensorSpec], model: object) -> None:
    if feeds.keys() != inputs.keys():
        raise UserError(f"{model} takes the inputs {', '.join(inputs)}, not {', '.join(feeds)}. Check the model.")
    for name, (dtype, shape) in inputs.items():
        array = feeds[name]
        sides = zip(shape, array.shape, strict=True)
        fits = len(array.shape) == len(shape) and all(side in (-1, got) for side, got in sides)
        if array.dtype != dtype or (shape and not fits):  # onnxruntime reports an unknown rank as an empty shape.
            raise UserError(f"{name} of {model} is {dtype} {shape}, not {array.dtype} {array.shape}. Check the model.")


def noise(shape: tuple[int, ...], dtype: np.dtype[Any], rng: np.random.Generator) -> Array:
    """Returns random pixels for uint8 and float types, and zeros for other integers, which may be indices."""
    return np.asarray(rng.random(shape, np.float32) * (255 if dtype == np.uint8 else 1), dtype)
