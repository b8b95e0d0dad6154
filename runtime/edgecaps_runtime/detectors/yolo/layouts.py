"""Identification of a YOLO model's family from its metadata and shapes, and decoding of each family's output."""

import ast
import math
import re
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
COCO_CLASSES = 80
MAX_FINAL_ROWS = 300  # A model that was exported to need no NMS outputs at most this many boxes.
_STRIDES = (8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32)
_KNOWN = (
    "--detector yolo reads the detection exports of Ultralytics (v5, v8 to 11, and those without NMS) with their "
    "metadata, and of YOLOv6 and YOLOX"
)


@dataclass(frozen=True)
class Layout:
    """How a family of YOLO models arranges boxes and scores in its output."""

    family: str
    classes: int
    decode: Callable[[Array], tuple[Array, Array]]  # to boxes [N, 4] in the input's pixels, and scores [N, classes]
    takes_raw_bgr: bool = False  # or else RGB from 0 to 1


def input_size(inputs: Mapping[str, TensorSpec], metadata: Mapping[str, str], model: object) -> Size:
    task = metadata.get("task", "detect")
    if task != "detect":
        raise BadModel(f"{model} is a model for the task {task!r}. {_KNOWN}.")
    (dtype, shape), *others = inputs.values()
    if others or len(shape) != 4 or shape[1] != 3 or dtype.kind != "f":
        raise BadModel(f"{model} takes {_described(inputs)}, not one float image [N, 3, height, width]. {_KNOWN}.")
    trained = literal(metadata, "imgsz")
    height, width = trained if isinstance(trained, list) and len(trained) == 2 else (USUAL_SIDE, USUAL_SIDE)
    return Size(shape[3] if shape[3] > 0 else int(width), shape[2] if shape[2] > 0 else int(height))


def identify(outputs: Mapping[str, Array], size: Size, metadata: Mapping[str, str], model: object) -> Layout:
    """Returns the model's layout, given its `outputs` for a blank picture."""
    description = metadata.get("description", "")
    if metadata.get("head") == "RTDETRDecoder" or re.match(r"(?i)(ultralytics )?rt-?detr", description):
        raise BadModel(f"{model} is an RT-DETR. {_KNOWN}.")
    first, *others = outputs.values()
    if first.ndim == 3 and all(other.ndim == 5 for other in others):  # Old YOLOv5 exports add three raw feature maps.
        layout = _layout_of(first[0].astype(np.float32), size, metadata)
        if layout:
            return layout
    shapes = {name: TensorSpec(array.dtype, array.shape) for name, array in outputs.items()}
    raise BadModel(f"{model} gives {_described(shapes)}, which is no detector's that edgecaps knows. {_KNOWN}.")


def _layout_of(output: Array, size: Size, metadata: Mapping[str, str]) -> Layout | None:
    """Several layouts share a shape. So the metadata decides first, and a match by shape must also fit the values."""
    rows, columns = output.shape
    names = literal(metadata, "names")
    options = literal(metadata, "args")
    classes = len(names) if isinstance(names, dict | list) else None
    is_final = literal(metadata, "end2end") or (isinstance(options, dict) and options.get("nms"))
    # In an export that needs no NMS, the last column is the class, which is a whole number.
    may_be_final = columns == 6 and not (output[:, 5] % 1).any()
    if columns == 6 and classes and (is_final or classes > 1):
        return Layout("YOLO without NMS", classes, partial(_final, classes))
    for strides in _STRIDES:
        grid = _grid(size, strides)
        if columns == len(grid) and _has_centres_and_scores(output.T, classes, 4):
            return Layout("YOLOv8 to 11", rows - 4, _without_objectness)
        if rows == len(grid) and classes and _has_centres_and_scores(output, classes, 4):
            return Layout("YOLOv8 to 11, transposed", classes, lambda rows: _without_objectness(rows.T))
        if (may_be_final and rows <= MAX_FINAL_ROWS) or not _has_centres_and_scores(output, classes, 5):
            continue
        if rows == 3 * len(grid):
            return Layout("YOLOv5", columns - 5, _with_objectness)
        if rows == len(grid) and (output[:, 4] == 1).all():
            return Layout("YOLOv6", columns - 5, _with_objectness)
        # An output with 4 + COCO_CLASSES columns is from a YOLOv8 model that lacks its metadata.
        if rows == len(grid) and columns != 4 + COCO_CLASSES:
            # Decoding the boxes inside the model is an option of YOLOX's export.
            is_decoded = output[:, 0].max() > size.width / 2
            decode = _with_objectness if is_decoded else partial(_in_cells, grid)
            return Layout("YOLOX", columns - 5, decode, takes_raw_bgr=True)
    return Layout("YOLO without NMS", classes, partial(_final, classes)) if may_be_final and classes else None


def _has_centres_and_scores(rows: Array, classes: int | None, first_class: int) -> bool:
    """Tells whether each row holds a centre and a size, rather than two corners, followed by scores from 0 to 1."""
    if rows.shape[1] <= first_class or classes not in (None, rows.shape[1] - first_class):
        return False
    lefts, rights = rows[:, 0], rows[:, 2]
    are_corners = (rights >= lefts).mean() > 0.95 and (rows[:, 3] >= rows[:, 1]).mean() > 0.95 and lefts.std() > 8
    return not are_corners and bool(rows[:, 4:].min() > -0.01 and rows[:, 4:].max() < 1.01)


def literal(metadata: Mapping[str, str], key: str) -> Any:
    """Parses a value as a Python literal, which is how Ultralytics stores lists and dicts, or returns None."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(metadata.get(key, ""))
    return None


def _described(tensors: Mapping[str, TensorSpec]) -> str:
    return ", ".join(f"{name} ({dtype} {list(shape)})" for name, (dtype, shape) in tensors.items())


def _grid(size: Size, strides: tuple[int, ...]) -> Array:
    """Returns the column, row and stride of each cell of the output grids, as [cells, 3]."""
    cells = []
    for stride in strides:
        rows, columns = math.ceil(size.height / stride), math.ceil(size.width / stride)
        cells += [(x, y, stride) for y, x in np.ndindex(rows, columns)]
    return np.array(cells, np.float32)


def _corners(centres: Array, sides: Array) -> Array:
    return np.hstack([centres - sides / 2, centres + sides / 2])


def _without_objectness(output: Array) -> tuple[Array, Array]:
    return _corners(output[:2].T, output[2:4].T), output[4:].T


def _with_objectness(rows: Array) -> tuple[Array, Array]:
    return _corners(rows[:, :2], rows[:, 2:4]), rows[:, 4:5] * rows[:, 5:]


def _in_cells(grid: Array, rows: Array) -> tuple[Array, Array]:
    centres = (rows[:, :2] + grid[:, :2]) * grid[:, 2:]
    sides = np.exp(np.minimum(rows[:, 2:4], 10)) * grid[:, 2:]
    return _corners(centres, sides), rows[:, 4:5] * rows[:, 5:]


def _final(classes: int, rows: Array) -> tuple[Array, Array]:
    """Decodes an output that needs no NMS. Each row is x1, y1, x2, y2, a score and a class."""
    return rows[:, :4], rows[:, 4:5] * (rows[:, 5:] == np.arange(classes))
