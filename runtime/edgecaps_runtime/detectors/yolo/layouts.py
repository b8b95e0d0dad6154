"""Telling the families of YOLO apart by their metadata and shapes, and reading each one's output."""

import ast
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from edgecaps_runtime.inference import TensorSpec
from edgecaps_runtime.inference.model_file import BadModel
from edgecaps_runtime.types import Array, Size

USUAL_SIDE = 640
_PYRAMIDS = (8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32)
_KNOWN = "--detector yolo reads the detection exports of Ultralytics (v5, v8 to 11, and those without NMS) and of YOLOX"


@dataclass(frozen=True)
class Layout:
    family: str
    classes: int | None  # None where the output does not tell
    decode: Callable[[Array], tuple[Array, Array]]  # to boxes [N, 4] in the input's pixels, and scores [N, classes]
    takes_raw_bgr: bool = False  # else RGB, from 0 to 1


def input_size(inputs: Mapping[str, TensorSpec], metadata: Mapping[str, str], model: object) -> Size:
    if (task := metadata.get("task", "detect")) != "detect":
        raise BadModel(f"{model} is a model for the task {task!r}. {_KNOWN}.")
    (dtype, shape), *others = inputs.values()
    if others or len(shape) != 4 or shape[1] != 3 or dtype.kind != "f":
        raise BadModel(f"{model} takes {_described(inputs)}, not one float image [N, 3, height, width]. {_KNOWN}.")
    trained = literal(metadata, "imgsz")
    height, width = trained if isinstance(trained, list) and len(trained) == 2 else (USUAL_SIDE, USUAL_SIDE)
    return Size(shape[3] if shape[3] > 0 else int(width), shape[2] if shape[2] > 0 else int(height))


def identify(outputs: Mapping[str, Array], size: Size, metadata: Mapping[str, str], model: object) -> Layout:
    """From the outputs for one picture. Old exports of v5 have their three raw maps after the first."""
    first, *others = outputs.values()
    rows, columns = first.shape[1:] if first.ndim == 3 and all(other.ndim == 5 for other in others) else (0, 0)
    for strides in _PYRAMIDS:
        grid = _grid(size, strides)
        if columns == len(grid) and rows > 4:
            return Layout("YOLOv8 to 11", rows - 4, _without_objectness)
        if rows == 3 * len(grid) and columns > 5:
            return Layout("YOLOv5", columns - 5, _with_objectness)
        if rows == len(grid) and columns > 5:
            is_decoded = first[0, :, 0].max() > size.width / 2  # an option of its export
            return Layout("YOLOX", columns - 5, _with_objectness if is_decoded else partial(_in_cells, grid), True)
    if "detr" in metadata.get("description", "").lower():
        raise BadModel(f"{model} is an RT-DETR. {_KNOWN}.")
    if columns == 6 and "names" in metadata:
        return Layout("YOLO without NMS", None, _final)
    shapes = {name: TensorSpec(array.dtype, array.shape) for name, array in outputs.items()}
    raise BadModel(f"{model} gives {_described(shapes)}, which is no detector's that edgecaps knows. {_KNOWN}.")


def literal(metadata: Mapping[str, str], key: str) -> Any:
    """Ultralytics stores Python's text for lists and dicts."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(metadata.get(key, ""))
    return None


def _described(tensors: Mapping[str, TensorSpec]) -> str:
    return ", ".join(f"{name} ({dtype} {list(shape)})" for name, (dtype, shape) in tensors.items())


def _grid(size: Size, strides: tuple[int, ...]) -> Array:
    """[cells, 3]: the column, row and stride of each."""
    shapes = ((stride, math.ceil(size.height / stride), math.ceil(size.width / stride)) for stride in strides)
    return np.array(
        [(x, y, stride) for stride, rows, columns in shapes for y, x in np.ndindex(rows, columns)], np.float32
    )


def _corners(centres: Array, sides: Array) -> Array:
    return np.hstack([centres - sides / 2, centres + sides / 2])


def _without_objectness(output: Array) -> tuple[Array, Array]:
    return _corners(output[:2].T, output[2:4].T), output[4:].T


def _with_objectness(rows: Array) -> tuple[Array, Array]:
    return _corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:5] * rows[:, 5:]


def _in_cells(grid: Array, rows: Array) -> tuple[Array, Array]:
    centres, sides = (rows[:, :2] + grid[:, :2]) * grid[:, 2:], np.exp(np.minimum(rows[:, 2:4], 10)) * grid[:, 2:]
    return _corners(centres, sides), rows[:, 4:5] * rows[:, 5:]


def _final(rows: Array) -> tuple[Array, Array]:
    """A row is x1, y1, x2, y2, a score and a class."""
    return rows[:, :4], rows[:, 4:5] * (rows[:, 5:] == np.arange(rows[:, 5].max(initial=0) + 1))
