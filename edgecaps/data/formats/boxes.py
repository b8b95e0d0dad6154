"""Crops from pictures with boxes, whichever format described them."""

import cmath
import math
import random
import zlib
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from edgecaps.data.dataset import Sample
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.images import DamagedImage, read_image, upright_size
from edgecaps_runtime.types import Array, Box

# In fractions of the image's size. A box without a label gives no crop, but background crops avoid it.
LabelledBox = tuple[Box, str | None]
WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)


class Picture(NamedTuple):
    path: Path
    boxes: list[LabelledBox]
    group: str | None = None


def cut_boxes(pictures: Sequence[Picture], background: str | None) -> list[Sample]:
    """Returns a sample for each labelled box and, with `background`, an empty one of that class for each picture."""
    read = lru_cache(maxsize=8)(read_image)  # A few are enough, since a picture's boxes are read consecutively.

    def cut(path: Path, box: Box) -> Array:
        image = read(path)
        height, width = image.shape[:2]
        edges = round(box[0] * width), round(box[1] * height), round(box[2] * width), round(box[3] * height)
        inside = clip(edges, image)
        if not inside:
            raise DamagedImage(f"The box {list(edges)} covers nothing of {path}. Mend or remove it.")
        x1, y1, x2, y2 = map(int, inside)
        return image[y1:y2, x1:x2].copy()

    sizes = [(x2 - x1, y2 - y1) for picture in pictures for (x1, y1, x2, y2), label in picture.boxes if label]
    samples = []
    for path, boxes, group in pictures:
        wanted = [(box, label) for box, label in boxes if label]
        if background and sizes:
            empty = random_empty_box([box for box, _ in boxes], sizes, path.name)
            if empty:
                wanted.append((empty, background))
        for number, (box, label) in enumerate(wanted, 1):
            samples.append(Sample(partial(cut, path, box), f"{path} box {number}", label, group or str(path)))
    return samples


def checked_box(x1: float, y1: float, x2: float, y2: float) -> Box:
    if not all(map(math.isfinite, (x1, y1, x2, y2))):
        raise ValueError("a box is not finite")
    return x1, y1, x2, y2


def in_fractions(box: Box, image: Path, size: Sequence[float] | None = None) -> Box:
    """Converts a box from pixels. `size` is the image's size when it was labelled, if the labels record that."""
    width, height = size if size and min(size) > 0 else upright_size(image)
    x1, y1, x2, y2 = box
    return checked_box(x1 / width, y1 / height, x2 / width, y2 / height)


def around(xs: Sequence[float], ys: Sequence[float]) -> Box:
    return checked_box(min(xs), min(ys), max(xs), max(ys))


def turned(box: Box, degrees: float, pivot: tuple[float, float]) -> Box:
    """Returns the axis-aligned box around `box` after it is rotated clockwise about `pivot`."""
    turn = cmath.rect(1, math.radians(degrees))
    centre = complex(*pivot)
    corners = [centre + (complex(x, y) - centre) * turn for x in box[::2] for y in box[1::2]]
    return around([corner.real for corner in corners], [corner.imag for corner in corners])


def random_empty_box(taken: Sequence[Box], sizes: Sequence[tuple[float, float]], seed: str) -> Box | None:
    """Looks for a box of one of the `sizes` that overlaps none of the `taken`. All are in fractions of the image."""
    rng = random.Random(zlib.crc32(seed.encode(errors="replace")))
    for _ in range(30):
        width, height = rng.choice(sizes)
        x, y = rng.uniform(0, 1 - width), rng.uniform(0, 1 - height)
        if not any(x < x2 and x1 < x + width and y < y2 and y1 < y + height for x1, y1, x2, y2 in taken):
            return x, y, x + width, y + height
    return None
