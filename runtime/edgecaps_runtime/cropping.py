"""From a box in a BGR frame to the crop that a model sees."""

import math

import numpy as np
from PIL import Image

from edgecaps_runtime.arrays import Array, Box, Shape
from edgecaps_runtime.metadata import Framing

MIN_SIDE = 2


def clip(box: Box, frame: Array) -> Box | None:
    """The part of a box inside the frame, or None if too little is left to look at."""
    height, width = frame.shape[:2]
    x1, y1, x2, y2 = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
    return (x1, y1, x2, y2) if x2 - x1 >= MIN_SIDE and y2 - y1 >= MIN_SIDE else None


def trim(box: Box, rim: float) -> Box:
    x1, y1, x2, y2 = box
    across, down = min(rim, (x2 - x1) / 10), min(rim, (y2 - y1) / 10)
    return x1 + across, y1 + down, x2 - across, y2 - down


def reframe(box: Box, framing: Framing) -> Box:
    x1, y1, x2, y2 = box
    width, height = x2 - x1, y2 - y1
    if framing.aspect:
        width, height = max(width, height * framing.aspect), max(height, width / framing.aspect)
    grow_x, grow_y = (width * framing.margin - (x2 - x1)) / 2, (height * framing.margin - (y2 - y1)) / 2
    return x1 - grow_x, y1 - grow_y, x2 + grow_x, y2 + grow_y


def cut(frame: Array, box: Box, framing: Framing) -> tuple[Image.Image, Box]:
    """The whole RGB pixels that cover a clipped box once it is reframed, and its exact place among them."""
    framed = reframe(box, framing)
    if not framing.background:
        framed = clip(framed, frame) or box
    left, top, right, bottom = around = _whole_pixels(framed)
    if framing.background:
        pixels = _on_plain_ground(frame, box, around, dark=framing.background == "dark")
    else:
        pixels = frame[top:bottom, left:right]
    image = Image.frombytes("RGB", (right - left, bottom - top), pixels.tobytes(), "raw", "BGR")
    return image, (framed[0] - left, framed[1] - top, framed[2] - left, framed[3] - top)


def crop(frame: Array, box: Box, framing: Framing, shape: Shape) -> Array:
    """uint8 [height, width, channels]. For a box on whole pixels this is exactly `shrink` of that part."""
    image, exact = cut(frame, box, framing)
    if shape.channels == 1:
        image = image.convert("L")
    shrunk = image.resize(shape.size, Image.Resampling.BICUBIC, exact)
    return np.frombuffer(shrunk.tobytes(), np.uint8).reshape(shape.height, shape.width, shape.channels)


def _whole_pixels(box: Box) -> tuple[int, int, int, int]:
    return math.floor(box[0]), math.floor(box[1]), math.ceil(box[2]), math.ceil(box[3])


def _on_plain_ground(frame: Array, box: Box, around: tuple[int, int, int, int], *, dark: bool) -> Array:
    """The mark alone, without its neighbours, and inverted if its ground is the opposite of the training images'."""
    left, top, right, bottom = around
    grown = max(box[0] - 1, left), max(box[1] - 1, top), min(box[2] + 1, right), min(box[3] + 1, bottom)
    x1, y1, x2, y2 = _whole_pixels(clip(grown, frame) or grown)
    mark = frame[y1:y2, x1:x2]
    ground = np.median(np.concatenate([mark[0], mark[-1], mark[:, 0], mark[:, -1]]), axis=0)
    pixels = np.full((bottom - top, right - left, 3), ground, np.uint8)
    pixels[y1 - top : y2 - top, x1 - left : x2 - left] = mark
    return pixels if (mark.mean() > ground.mean()) == dark else 255 - pixels
