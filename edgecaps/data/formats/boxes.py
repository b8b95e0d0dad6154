"""Crops from pictures with boxes, whichever format described them."""

import cmath
import math
import random
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from edgecaps.data.dataset import Sample
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.images import DamagedImage, read_image, upright_size
from edgecaps_runtime.types import Array, Box


class Picture(NamedTuple):
    path: Path
    # The boxes are in fractions of the image's size.
    # A box without a label gives no crop, but background crops avoid it.
    boxes: list[tuple[Box, str | None]]
    group: str | None = None


def cut_boxes(pictures: Sequence[Picture], background: str | None) -> list[Sample]:
    """Returns a sample for each labelled box.

    With `background`, each picture also gives one crop whose class is named `background`. That crop has the size of a
    labelled box, and is cut where there is no box.
    """
    # A small cache is enough, because a picture's boxes are read consecutively.
    read = lru_cache(maxsize=8)(read_image)

    def cut(path: Path, box: Box) -> Array:
        image = read(path)
        height, width = image.shape[:2]
        edges = [round(edge * side) for edge, side in zip(box, (width, height) * 2, strict=True)]
        if not (inside := clip((edges[0], edges[1], edges[2], edges[3]), image)):
            raise DamagedImage(f"The box {edges} covers nothing of {path}. Mend or remove it.")
        x1, y1, x2, y2 = map(int, inside)
        return image[y1:y2, x1:x2].copy()

    sizes = [(x2 - x1, y2 - y1) for picture in pictures for (x1, y1, x2, y2), label in picture.boxes if label]
    samples = []
    for path, boxes, group in pictures:
        wanted = [(box, label) for box, label in boxes if label]
        if background and sizes and (empty := empty_place([box for box, _ in boxes], sizes, path.name)):
            wanted.append((empty, background))
        samples += [
            Sample(partial(cut, path, box), f"{path} box {number}", label, group or str(path))
            for number, (box, label) in enumerate(wanted, 1)
        ]
    return samples


def checked_box(edges: Iterable[float]) -> Box:
    x1, y1, x2, y2 = edges
    if not all(map(math.isfinite, (x1, y1, x2, y2))):
        raise ValueError("a box is not finite")
    return x1, y1, x2, y2


def in_fractions(box: Iterable[float], image: Path, size: tuple[float, float] | None = None) -> Box:
    """Converts a box from pixels to fractions of the image's size.

    `size` is the image's size when it was labelled, if the labels record that.
    """
    sides = size if size and min(size) > 0 else upright_size(image)
    return checked_box(edge / side for edge, side in zip(box, sides * 2, strict=True))


def around(xs: Sequence[float], ys: Sequence[float]) -> Box:
    return checked_box((min(xs), min(ys), max(xs), max(ys)))


def turned(box: Box, degrees: float, pivot: tuple[float, float]) -> Box:
    """Returns the axis-aligned box around `box` after it is rotated clockwise about `pivot`."""
    turn, centre = cmath.rect(1, math.radians(degrees)), complex(*pivot)
    corners = [centre + (complex(x, y) - centre) * turn for x in box[::2] for y in box[1::2]]
    return around([corner.real for corner in corners], [corner.imag for corner in corners])


def empty_place(taken: Sequence[Box], sizes: Sequence[tuple[float, float]], seed: str) -> Box | None:
    rng = random.Random(zlib.crc32(seed.encode(errors="replace")))
    for _ in range(30):
        width, height = rng.choice(sizes)
        x, y = rng.uniform(0, 1 - width), rng.uniform(0, 1 - height)
        if not any(x < x2 and x1 < x + width and y < y2 and y1 < y + height for x1, y1, x2, y2 in taken):
            return x, y, x + width, y + height
    return None
