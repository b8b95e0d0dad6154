"""Scenes, and a random sample of them that fits in memory.

A scene is one level of a frame's image pyramid, or a tile of a large level, together with its boxes.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgecaps_runtime.detectors.learned.network import cut
from edgecaps_runtime.detectors.learned.pyramid import belong, pyramid_of
from edgecaps_runtime.detectors.tiles import tiles_of
from edgecaps_runtime.imaging.boxes import centres, contain, sizes
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

TILE, OVERLAP = 384, 48
# A box that is thinner than this many pixels is ignored, both in training and in scoring.
MIN_OBJECT_SIDE = 1.5
# This share of the memory budget goes to tiles that contain objects.
SHARE_WITH_OBJECTS = 0.7


@dataclass
class Tile:
    # These are BGR images: the frame and, for video, also the background and an earlier frame.
    pictures: Sequence[Array]
    # This is the scene's position within its pyramid level.
    bounds: tuple[int, int, int, int]
    # The code that created the scene uses this value to look up the scene's boxes.
    origin: Any
    # This is the pyramid level, or None for a detector without a pyramid.
    level: int | None
    # This sampling weight is the number of scenes offered to the sampler that this scene represents.
    weight: float = 1.0
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    # This mask marks the pixels that may hold an unlabelled object.
    ignored: Array = field(default_factory=lambda: np.zeros((0, 0), bool))

    @property
    def scale(self) -> int:
        """Returns how many of the frame's pixels one pixel of the scene spans."""
        return 1 << (self.level or 0)

    @property
    def own_boxes(self) -> Array:
        """Returns the boxes that the detector should find at this pyramid level, and not at another."""
        return np.asarray(self.boxes[belong(self.boxes, self.level)])

    def placed(self, boxes: Array) -> Array:
        """Converts boxes from the frame's pixels to the scene's pixels."""
        return np.asarray(boxes.reshape(-1, 4) / self.scale - np.tile(self.bounds[:2], 2))

    def label(self, boxes: Array, doubtful: Array) -> None:
        """Sets the scene's boxes, and marks the `doubtful` boxes as ignored.

        Both arguments are in the frame's pixels.
        """
        (width, height), boxes = size_of(self.pictures[0]), self.placed(boxes)
        inside = np.clip(boxes, 0, (width, height) * 2)
        is_taken = ((centres(boxes) >= 0) & (centres(boxes) < (width, height))).all(axis=1)
        is_taken &= sizes(inside).min(axis=1) >= MIN_OBJECT_SIDE
        self.boxes, self.ignored = inside[is_taken], np.zeros((height, width), bool)
        paint(self.ignored, np.vstack([self.placed(doubtful), boxes[~is_taken]]), True)


def paint(mask: Array, boxes: Array, value: bool) -> None:
    """Sets every pixel that a box touches."""
    for x1, y1, x2, y2 in np.maximum(np.hstack([boxes[:, :2], np.ceil(boxes[:, 2:])]), 0).astype(int).tolist():
        mask[y1:y2, x1:x2] = value


class TileSampler:
    """A seeded reservoir sampler of tiles, which stays within a memory budget however many tiles are offered.

    It keeps one uniform sample of the tiles with objects, and another of the tiles without objects.
    """

    def __init__(self, budget: float, rng: np.random.Generator) -> None:
        self._with, self._without = (
            _Reservoir(budget * share, rng) for share in (SHARE_WITH_OBJECTS, 1 - SHARE_WITH_OBJECTS)
        )

    def offer(self, pictures: Sequence[Array], boxes: Array, origin: Any) -> None:
        for level, cues in enumerate(zip(*map(pyramid_of, pictures), strict=True)):
            scaled = boxes.reshape(-1, 4) / 2**level
            middles, size = centres(scaled[belong(scaled, level)]), size_of(cues[0])
            for bounds in tiles_of(size, Size(*map(_even_side, size)), OVERLAP):
                reservoir = self._with if contain(np.array([bounds]), middles).any() else self._without
                reservoir.offer(Tile(cut(cues, bounds), bounds, origin, level))

    def tiles(self) -> list[Tile]:
        return [*self._with.tiles(), *self._without.tiles()]


def _even_side(length: int) -> int:
    """Returns the side of the fewest equal tiles that cover `length` with no more overlap than is needed."""
    count = max(math.ceil((length - OVERLAP) / (TILE - OVERLAP)), 1)
    return math.ceil((length + (count - 1) * OVERLAP) / count)


class _Reservoir:
    """A reservoir sample with a budget in bytes.

    Each scene draws a random key, and the scenes with the highest keys are kept.
    """

    def __init__(self, budget: float, rng: np.random.Generator) -> None:
        self._room, self._rng, self._order = budget, rng, itertools.count()
        self._heap: list[tuple[float, int, Tile]] = []
        self._lowest = 0.0

    def offer(self, tile: Tile) -> None:
        if (number := self._rng.random()) < self._lowest:
            return
        # A tile is a view of its frame, so without a copy it would keep the whole frame in memory.
        tile.pictures = [part.copy() for part in tile.pictures]
        heapq.heappush(self._heap, (number, next(self._order), tile))
        self._room -= _bytes(tile)
        while self._room < 0:
            self._lowest, _, dropped = heapq.heappop(self._heap)
            self._room += _bytes(dropped)

    def tiles(self) -> Iterator[Tile]:
        for *_, tile in sorted(self._heap, key=lambda entry: entry[1]):
            tile.weight = 1 / (1 - self._lowest)
            yield tile


def _bytes(tile: Tile) -> int:
    return sum(picture.nbytes for picture in tile.pictures)


@dataclass(frozen=True)
class TileSet:
    training: list[Tile]
    validation: list[Tile]
    is_self_taught: bool = False

    @property
    def has_motion(self) -> bool:
        return len(self.training[0].pictures) > 1
