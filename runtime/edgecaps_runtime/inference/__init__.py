"""Running models: a session for any ONNX file or engine, and the recognizer on top of it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array

Tensors = Mapping[str, Array]


class TensorSpec(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # -1 where a side is dynamic


class Session(Protocol):
    name: str  # of what does the arithmetic
    on_gpu: bool
    metadata: dict[str, str]  # the ONNX file's
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec]
    batch_sizes: tuple[int, ...]  # ascending: those to pad a batch to. Empty if any will do

    def run(self, feeds: Tensors) -> dict[str, Array]:
        """Every output by name, for an array of the right type and shape for each input."""

    def time_phases(self, feeds: Tensors) -> dict[str, float]:
        """Run, and return the milliseconds of each phase; `latency` is the whole."""

    def time_layers(self, feeds: Tensors, repeats: int) -> dict[str, float]:
        """Mean milliseconds a layer, from the backend's own profiler."""

    def close(self) -> None: ...


def check_feeds(feeds: Tensors, inputs: Mapping[str, TensorSpec], model: object) -> None:
    if feeds.keys() != inputs.keys():
        raise UserError(f"{model} takes the inputs {', '.join(inputs)}, not {', '.join(feeds)}. Check the model.")
    for name, (dtype, shape) in inputs.items():
        array = feeds[name]
        fits = array.ndim == len(shape) and all(side in (-1, got) for side, got in zip(shape, array.shape, strict=True))
        if array.dtype != dtype or (shape and not fits):  # onnxruntime gives an unknown rank as no sides
            raise UserError(f"{name} of {model} is {dtype} {shape}, not {array.dtype} {array.shape}. Check the model.")


def noise(shape: tuple[int, ...], dtype: np.dtype[Any], rng: np.random.Generator) -> Array:
    """Random pixels, for the types that pixels come in. Other integers may be indices, so they are 0."""
    return np.asarray(rng.random(shape, np.float32) * (255 if dtype == np.uint8 else 1), dtype)
