"""Cropping, which turns a box in a BGR frame into the input that a model sees."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from edgecaps_runtime.imaging.bicubic import resize_regions
from edgecaps_runtime.imaging.framing import INK_LEVEL, Framing, reframe
from edgecaps_runtime.imaging.ink import find_ink
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.types import Array, Box, Shape

MIN_SIDE = 2  # pixels


def clip(box: Box, frame: Array) -> Box | None:
    """Returns the part of a box inside the frame, or None if that part has a side under MIN_SIDE."""
    height, width = frame.shape[:2]
    x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
    return (x1, y1, x2, y2) if x2 - x1 >= MIN_SIDE and y2 - y1 >= MIN_SIDE else None


def trim(box: Box, rim: float) -> Box:
    x1, y1, x2, y2 = box
    across, down = min(rim, (x2 - x1) / 10), min(rim, (y2 - y1) / 10)
    return x1 + across, y1 + down, x2 - across, y2 - down


def crops(frame: Array, boxes: Array, framing: Framing, shape: Shape) -> Array:
    """Returns crops as uint8 [N, height, width, channels], for `boxes` [N, 4] that are already clipped to the frame.

    With the default framing, a box on whole pixels gives exactly what `shrink` gives for that part of the frame.
    """
    return _resize(frame, _cutouts(frame, boxes.tolist(), framing), shape)


def full_size_crop(frame: Array, box: Box, framing: Framing, pixel_aspect: float = 1.0) -> Image.Image:
    """Returns the region that `crops` would shrink, in RGB, with square pixels and at the frame's own resolution."""
    compile_kernels()  # Training data is cropped without a pipeline, so the kernels may not be loaded yet.
    cutouts = _cutouts(frame, [box], framing.for_pixels(pixel_aspect))
    x1, y1, x2, y2 = cutouts.regions[0].tolist()
    shape = Shape(3, max(round(y2 - y1), 1), max(round((x2 - x1) * pixel_aspect), 1))
    return Image.fromarray(_resize(frame, cutouts, shape)[0])


class _Cutouts(NamedTuple):
    """What each crop shows, as the arguments of `resize_regions`."""

    regions: Array
    windows: Array
    grounds: Array
    is_inverted: Array


def _cutouts(frame: Array, boxes: list[Box], framing: Framing) -> _Cutouts:
    grounds = np.zeros((len(boxes), 3), np.uint8)
    is_light = np.zeros(len(boxes), bool)
    if not framing.background:
        regions = [clip(reframe(box, framing), frame) or box for box in boxes]
        windows = _array([_window(region, 0, frame) for region in regions])
        return _Cutouts(_array(regions), windows, grounds, is_light)
    # A crop shows its mark without the neighbours, and is inverted if need be to match the training images' background.
    windows = _array([_window(box, 1, frame) for box in boxes])
    marks = _array(boxes)
    find_ink(_rows(frame), windows, INK_LEVEL, marks, grounds, is_light)
    is_inverted = ~is_light if framing.background == "dark" else is_light
    return _Cutouts(_array([reframe(mark, framing) for mark in marks.tolist()]), windows, grounds, is_inverted)


def _resize(frame: Array, cutouts: _Cutouts, shape: Shape) -> Array:
    out = np.empty((len(cutouts.regions), shape.height, shape.width, shape.channels), np.uint8)
    resize_regions(_rows(frame), *cutouts, out)
    return out


def _window(box: Box, border: int, frame: Array) -> Box:
    """Returns the box of whole pixels that covers `box` and a `border` around it, clipped to the frame."""
    height, width, _ = frame.shape
    left, top = max(math.floor(box[0]) - border, 0), max(math.floor(box[1]) - border, 0)
    right, bottom = min(math.ceil(box[2]) + border, width), min(math.ceil(box[3]) + border, height)
    if right <= left or bottom <= top:  # The kernels do not check their indices.
        raise ValueError(f"The box {box} covers no pixel of the frame.")
    return left, top, right, bottom


def _array(boxes: list[Box]) -> Array:
    return np.array(boxes, float).reshape(-1, 4)


def _rows(frame: Array) -> Array:
    """Returns [height, width * 3], which vectorises because the compiler then knows that pixels are 3 bytes apart."""
    return np.ascontiguousarray(frame).reshape(len(frame), 3 * frame.shape[1])
