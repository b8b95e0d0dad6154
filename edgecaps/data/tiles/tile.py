"""Tiles of a frame's image pyramid with their boxes, and a random sample of them that fits in memory."""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from edgecaps_runtime.detectors.learned.network import cut
from edgecaps_runtime.detectors.learned.pyramid import belong, pyramid_of
from edgecaps_runtime.detectors.tiles import tiles_of
from edgecaps_runtime.imaging.boxes import centres, contain, sizes
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

TILE, OVERLAP = 384, 48
MIN_OBJECT_SIDE = 1.5  # pixels. A thinner box is ignored, in training and in scoring.
SHARE_WITH_OBJECTS = 0.7  # of the memory budget


@dataclass
class Tile:
    pictures: Sequence[Array]  # BGR: the frame and, for video, the background and an earlier frame
    level: int | None  # of the pyramid, or None for a detector without one
    bounds: tuple[int, int, int, int] = (0, 0, 0, 0)  # within that level
    origin: tuple[int, int] = (0, 0)  # the number of its clip, and the index of its frame
    weight: float = 1.0  # how many of the tiles that the sampler was offered it stands for
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    ignored: Array = field(default_factory=lambda: np.zeros((0, 0), bool))  # pixels that may hold an unlabelled object

    @property
    def scale(self) -> int:
        """How many of the frame's pixels one of the tile's spans."""
        return 1 << (self.level or 0)

    @property
    def own_boxes(self) -> Array:
        """Those that the detector should find at this level, and not at another."""
        return np.asarray(self.boxes[belong(self.boxes, self.level)])

    def placed(self, boxes: Array) -> Array:
        """Converts boxes from the frame's pixels to the tile's."""
        return np.asarray(boxes.reshape(-1, 4) / self.scale - np.tile(self.bounds[:2], 2))

    def label(self, boxes: Array, doubtful: Array) -> None:
        """Sets the tile's boxes, and ignores the `doubtful` ones. Both are in the frame's pixels."""
        width, height = size_of(self.pictures[0])
        boxes = self.placed(boxes)
        inside = np.clip(boxes, 0, (width, height, width, height))
        is_taken = ((centres(boxes) >= 0) & (centres(boxes) < (width, height))).all(axis=1)
        is_taken &= sizes(inside).min(axis=1) >= MIN_OBJECT_SIDE
        self.boxes = inside[is_taken]
        self.ignored = np.zeros((height, width), bool)
        paint(self.ignored, np.vstack([self.placed(doubtful), boxes[~is_taken]]), True)


@dataclass(frozen=True)
class TileSet:
    training: list[Tile]
    validation: list[Tile]
    is_self_taught: bool = False

    @property
    def has_motion(self) -> bool:
        return len(self.training[0].pictures) > 1


def zoom_transform(zoom: Array, shift: Array) -> Array:
    """The affine matrix of `zoom * point + shift` for OpenCV, which measures from the centres of pixels."""
    return np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])


def paint(mask: Array, boxes: Array, value: bool) -> None:
    """Sets every pixel that a box touches."""
    for x1, y1, x2, y2 in np.maximum(np.hstack([boxes[:, :2], np.ceil(boxes[:, 2:])]), 0).astype(int).tolist():
        mask[y1:y2, x1:x2] = value


class TileSampler:
    """Keeps a uniform sample of the tiles with objects, and one of those without, within a `budget` of bytes."""

    def __init__(self, budget: float, rng: np.random.Generator) -> None:
        self._with = _Reservoir(budget * SHARE_WITH_OBJECTS, rng)
        self._without = _Reservoir(budget * (1 - SHARE_WITH_OBJECTS), rng)

    def offer(self, pictures: Sequence[Array], boxes: Array, origin: tuple[int, int]) -> None:
        for level, cues in enumerate(zip(*map(pyramid_of, pictures), strict=True)):
            scaled = boxes.reshape(-1, 4) / 2**level
            middles = centres(scaled[belong(scaled, level)])
            size = size_of(cues[0])
            for bounds in tiles_of(size, Size(*map(_even_side, size)), OVERLAP):
                reservoir = self._with if contain(np.array([bounds]), middles).any() else self._without
                reservoir.offer(Tile(cut(cues, bounds), level, bounds, origin))

    def tiles(self) -> list[Tile]:
        return [*self._with.tiles(), *self._without.tiles()]


def _even_side(length: int) -> int:
    """Returns the side of the fewest equal tiles that cover `length` with no more overlap than is needed."""
    count = max(math.ceil((length - OVERLAP) / (TILE - OVERLAP)), 1)
    return math.ceil((length + (count - 1) * OVERLAP) / count)


class _Reservoir:
    """Each tile draws a random key, and those with the highest keys are kept."""

    def __init__(self, budget: float, rng: np.random.Generator) -> None:
        self._room = budget
        self._rng = rng
        self._order = itertools.count()
        self._heap: list[tuple[float, int, Tile]] = []
        self._lowest = 0.0

    def offer(self, tile: Tile) -> None:
        key = self._rng.random()
        if key < self._lowest:
            return
        # A tile is a view of its frame, so without a copy it would keep the whole frame in memory.
        tile.pictures = [part.copy() for part in tile.pictures]
        heapq.heappush(self._heap, (key, next(self._order), tile))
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
