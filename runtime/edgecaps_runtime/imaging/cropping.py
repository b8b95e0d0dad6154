"""From a box in a BGR frame to the crop that a model sees."""

import math

import numpy as np
from PIL import Image

from edgecaps_runtime.inference.metadata import INK_LEVEL, Framing
from edgecaps_runtime.types import Array, Box, Shape

MIN_SIDE = 2
FAINTEST_INK = 20  # levels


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
    if framing.background:
        pixels, framed = _on_plain_ground(frame, box, framing)
        left, top, right, bottom = _whole_pixels(framed)
    else:
        framed = clip(reframe(box, framing), frame) or box
        left, top, right, bottom = _whole_pixels(framed)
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


def full_size_crop(frame: Array, box: Box, framing: Framing) -> Image.Image:
    """What `crop` shrinks, at the frame's own resolution."""
    image, exact = cut(frame, box, framing)
    size = max(round(exact[2] - exact[0]), 1), max(round(exact[3] - exact[1]), 1)
    return image.resize(size, Image.Resampling.BICUBIC, exact)


def _whole_pixels(box: Box) -> tuple[int, int, int, int]:
    return math.floor(box[0]), math.floor(box[1]), math.ceil(box[2]), math.ceil(box[3])


def _on_plain_ground(frame: Array, box: Box, framing: Framing) -> tuple[Array, Box]:
    """The mark alone, without its neighbours, inverted if its ground is the opposite of the training images'."""
    x1, y1, x2, y2 = _whole_pixels(clip((box[0] - 1, box[1] - 1, box[2] + 1, box[3] + 1), frame) or box)
    mark = frame[y1:y2, x1:x2]
    ground = np.median(np.concatenate([mark[0], mark[-1], mark[:, 0], mark[:, -1]]), axis=0)
    contrast = (mark - ground).mean(axis=2)
    is_light = contrast.mean() > 0
    framed = reframe(_around_ink(box, contrast if is_light else -contrast, x1, y1), framing)
    left, top, right, bottom = _whole_pixels(framed)
    pixels = np.full((bottom - top, right - left, 3), ground, np.uint8)
    x1, y1, x2, y2 = max(x1, left), max(y1, top), min(x2, right), min(y2, bottom)
    pixels[y1 - top : y2 - top, x1 - left : x2 - left] = frame[y1:y2, x1:x2]
    return pixels if is_light == (framing.background == "dark") else 255 - pixels, framed


def _around_ink(box: Box, contrast: Array, left: int, top: int) -> Box:
    """Draw in the sides of a loose box, such as a person places. A close one keeps its fractions of a pixel."""
    if contrast.max() < FAINTEST_INK:
        return box
    rows, columns = np.nonzero(contrast > INK_LEVEL * contrast.max())
    ink = left + columns.min(), top + rows.min(), left + columns.max() + 1, top + rows.max() + 1
    x1, y1, x2, y2 = (float(inked if abs(inked - side) > 1.5 else side) for inked, side in zip(ink, box, strict=True))
    return (x1, y1, x2, y2) if x2 > x1 and y2 > y1 else box
