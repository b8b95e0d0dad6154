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
    """The time that a session has spent, and the bytes that it has uploaded and downloaded so far."""

    seconds: float = 0.0  # This is the time that was spent in `run`.
    bytes_up: int = 0
    bytes_down: int = 0

    def note_run(self, feeds: Feeds, outputs: Tensors, seconds: float) -> None:
        self.seconds += seconds
        self.bytes_up += sum(feed.nbytes for feed in feeds.values() if not isinstance(feed, Held))
        self.bytes_down += sum(output.nbytes for output in outputs.values())


class Session(Protocol):
    name: str  # This names the backend that runs the model.
    on_gpu: bool
    metadata: dict[str, str]  # This is the ONNX file's metadata.
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    # A batch is padded to one of these sizes, which are in ascending order. The tuple is empty if any size works.
    batch_sizes: tuple[int, ...]
    traffic: Traffic

    def run(self, feeds: Feeds) -> dict[str, Array]:
        """Runs the model, and returns every output by name. Each input needs an array of the right type and shape."""

    def hold(self, array: Array) -> Held:
        """Keeps a copy of an array that has a valid type and shape for the model's first input.

        The returned handle can be fed in place of the array until the handle is released.
        """

    def release(self, held: Held) -> None: ...

    def time_phases(self, feeds: Tensors) -> dict[str, float]:
        """Runs the model, and returns the milliseconds of each phase, such as the upload and the computation.

        The key `latency` holds the total.
        """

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
    """Returns random pixels for uint8 and float types.

    An input of another integer type may hold indices, so it is filled with 0.
    """
    return np.asarray(rng.random(shape, np.float32) * (255 if dtype == np.uint8 else 1), dtype)
