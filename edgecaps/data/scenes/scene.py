"""A frame, or a tile of a large one, with its boxes; and a random choice of them that fits in memory."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgecaps_runtime.detectors.tiles import tiles_of
from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Size

TILE, OVERLAP = Size(384, 384), 48
SMALLEST_SIDE, LARGEST_SIDE = 1.5, 160  # pixels: a box outside these is neither learnt nor held against the detector
SHARE_WITH_OBJECTS = 0.7  # of the memory


@dataclass
class Scene:
    pictures: Sequence[Array]  # BGR: the frame and, from video, the background and an earlier frame
    tile: tuple[int, int, int, int]  # where in the frame it lies
    origin: Any  # what its maker needs to find its boxes
    weight: float = 1.0  # how many such scenes it stands for
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    ignored: Array = field(default_factory=lambda: np.zeros((0, 0), bool))  # pixels that may hold an object unmarked

    def label(self, boxes: Array, doubtful: Array) -> None:
        """Both are in the frame's pixels."""
        (width, height), offset = size_of(self.pictures[0]), np.tile(self.tile[:2], 2)
        boxes, doubtful = boxes.reshape(-1, 4) - offset, doubtful.reshape(-1, 4) - offset
        inside = np.clip(boxes, 0, (width, height) * 2)
        is_taken = ((centres(boxes) >= 0) & (centres(boxes) < (width, height))).all(axis=1)
        is_taken &= (sizes(inside).min(axis=1) >= SMALLEST_SIDE) & (sizes(inside).max(axis=1) <= LARGEST_SIDE)
        self.boxes, self.ignored = inside[is_taken], np.zeros((height, width), bool)
        for x1, y1, x2, y2 in np.maximum(np.vstack([doubtful, boxes[~is_taken]]), 0).round().astype(int).tolist():
            self.ignored[y1:y2, x1:x2] = True


class SceneSampler:
    """Keeps an even, seeded sample of the tiles with objects and another of those without, however many come."""

    def __init__(self, budget: float, rng: np.random.Generator) -> None:
        self._with, self._without = (
            _Reservoir(budget * share, rng) for share in (SHARE_WITH_OBJECTS, 1 - SHARE_WITH_OBJECTS)
        )

    def offer(self, pictures: Sequence[Array], boxes: Array, origin: Any) -> None:
        middles = centres(boxes.reshape(-1, 4))
        for tile in tiles_of(size_of(pictures[0]), TILE, OVERLAP):
            x1, y1, x2, y2 = tile
            has_objects = ((middles >= tile[:2]) & (middles < tile[2:])).all(axis=1).any()
            parts = [picture[y1:y2, x1:x2] for picture in pictures]
            (self._with if has_objects else self._without).offer(Scene(parts, tile, origin))

    def scenes(self) -> list[Scene]:
        return [*self._with.scenes(), *self._without.scenes()]


class _Reservoir:
    """Each scene draws a number, and those with the highest stay."""

    def __init__(self, budget: float, rng: np.random.Generator) -> None:
        self._room, self._rng, self._order = budget, rng, itertools.count()
        self._heap: list[tuple[float, int, Scene]] = []
        self._lowest = 0.0

    def offer(self, scene: Scene) -> None:
        if (number := self._rng.random()) < self._lowest:
            return
        scene.pictures = [part.copy() for part in scene.pictures]  # or a tile would keep its whole frame
        heapq.heappush(self._heap, (number, next(self._order), scene))
        self._room -= _bytes(scene)
        while self._room < 0:
            self._lowest, _, dropped = heapq.heappop(self._heap)
            self._room += _bytes(dropped)

    def scenes(self) -> Iterator[Scene]:
        for *_, scene in sorted(self._heap, key=lambda entry: entry[1]):
            scene.weight = 1 / (1 - self._lowest)
            yield scene


def _bytes(scene: Scene) -> int:
    return sum(picture.nbytes for picture in scene.pictures)


@dataclass(frozen=True)
class Scenes:
    training: list[Scene]
    validation: list[Scene]
    is_self_taught: bool = False

    @property
    def has_motion(self) -> bool:
        return len(self.training[0].pictures) > 1
