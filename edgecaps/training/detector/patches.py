"""Batches of small, randomly augmented patches of the tiles."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps.data.tiles.tile import Tile, paint, zoom_transform
from edgecaps_runtime.background.pixels import difference
from edgecaps_runtime.detectors.learned.model import CELL, CHANGED, NEUTRAL
from edgecaps_runtime.detectors.learned.pyramid import MAX_LEVEL_SIDE, OVERLAP
from edgecaps_runtime.imaging.boxes import areas, centres, intersections, longer_sides, sizes
from edgecaps_runtime.types import Array

BATCH, SIDE = 16, 64
BATCH_PIXELS = BATCH * SIDE**2
ON_OBJECTS, ON_MISTAKES = 0.5, 0.3  # The other patches of a batch are cut at random places.
# This share of the objects stand in for far ones: they come from too coarse a level, with at least MIN_SHRUNK pixels.
SHRUNK_SHARE, MIN_SHRUNK = 0.5, 5
ZOOM = -0.4, 0.0, 0.6  # the minimum, mode and maximum of its logarithm
# An object with a longer side than MAX_LEARNT_SIDE belongs to a coarser level, and is ignored. From MIN_BACKGROUND_SIDE
# on it is background, so that a piece of it, such as a car's wheel, is not reported as a small object.
MAX_LEARNT_SIDE, MIN_BACKGROUND_SIDE = 1.15 * OVERLAP * MAX_LEVEL_SIDE, 2 * MAX_LEVEL_SIDE
STRETCH, GAIN, TINT = 0.08, 0.3, 0.08  # logarithms of factors
BIAS = 20  # grey levels
WITHOUT_MOTION = 0.15  # of the patches, so that the network also learns from appearance alone
PASTE_PROBABILITY = 0.5  # of trying to paste one more object
MAX_HIDDEN = 0.6  # of another box, by a pasted object
MIN_SOLID = 0.3  # of a pasted object's box differs from the background
PADDING_BOX = (-1e4, -1e4, 1 - 1e4, 1 - 1e4)

Batch = tuple[Array, Array, Array]  # images [pictures, batch, side, side, 3], boxes and ignored cells


class Place(NamedTuple):
    tile: int
    x: float
    y: float


class Patch(NamedTuple):
    pictures: list[Array]
    boxes: Array
    ignored: Array


def places_of(tile: int, boxes: Array) -> list[Place]:
    return [Place(tile, x, y) for x, y in centres(boxes).tolist()]


class Patches:
    def __init__(self, tiles: Sequence[Tile], *, pastes: bool) -> None:
        """`pastes` adds objects from other frames, so that video of lone pedestrians also teaches crowds."""
        self.mistakes: Sequence[Place] = ()
        self._tiles = tiles
        self._pastes = pastes
        self._objects: list[Place] = []
        self._shrunk: list[Place] = []
        for number, tile in enumerate(tiles):
            self._objects += places_of(number, tile.own_boxes)
            if tile.level:
                sides = longer_sides(tile.boxes)
                self._shrunk += places_of(number, tile.boxes[(sides >= MIN_SHRUNK) & (sides <= MAX_LEVEL_SIDE / 2)])
        # Near objects are few, and a lorry that is seldom seen whole is boxed by its cab. So each level is drawn by the
        # square root of its number of objects.
        levels = np.array([self._tiles[place.tile].level or 0 for place in self._objects])
        self._object_shares = np.cumsum(np.bincount(levels)[levels] ** -0.5)
        # By area, and not its square root, the coarse levels would hardly ever be drawn.
        self._tile_shares = np.cumsum([tile.ignored.size**0.5 for tile in self._tiles])

    def batches(self, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Cuts each batch on another thread while the one before it is trained on, so that a GPU need not wait."""
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(self.batch, rng)
            for left in reversed(range(count)):
                batch = coming.result()
                if left:
                    coming = thread.submit(self.batch, rng)
                yield batch

    def batch(self, rng: np.random.Generator) -> Batch:
        patches = [_without_large(_recoloured(self._crowded(self._place(rng), rng), rng)) for _ in range(BATCH)]
        most = max(len(patch.boxes) for patch in patches)
        boxes = np.full((BATCH, most + 1, 4), PADDING_BOX, np.float32)
        for row, patch in zip(boxes, patches, strict=True):
            row[: len(patch.boxes)] = patch.boxes
        ignored = np.array([patch.ignored[::CELL, ::CELL] > 0 for patch in patches])
        return np.stack([patch.pictures for patch in patches], axis=1), boxes, ignored

    def _place(self, rng: np.random.Generator) -> Place:
        draw = rng.random()
        if draw < ON_OBJECTS:
            if self._shrunk and rng.random() < SHRUNK_SHARE:
                return self._shrunk[rng.integers(len(self._shrunk))]
            return self._objects[_drawn(self._object_shares, rng)]
        if draw < ON_OBJECTS + ON_MISTAKES and self.mistakes:
            return self.mistakes[int(rng.integers(len(self.mistakes)))]
        tile = _drawn(self._tile_shares, rng)
        return Place(tile, *rng.random(2) * self._tiles[tile].ignored.shape[::-1])

    def _crowded(self, place: Place, rng: np.random.Generator) -> Patch:
        zoom = np.exp(rng.triangular(*ZOOM) + STRETCH * rng.uniform(-1, 1, 2))
        at = SIDE * rng.uniform(0.2, 0.8, 2)
        patch = self._cut(place, zoom * (rng.choice((-1, 1)), 1), at)
        while self._pastes and len(patch.boxes) and rng.random() < PASTE_PROBABILITY:
            donor = self._objects[rng.integers(len(self._objects))]
            is_same_level = self._tiles[donor.tile].level == self._tiles[place.tile].level
            # An object from about the same vertical position in the picture has the right size for its distance.
            if is_same_level and abs(donor.y - place.y) < SIDE / 2:
                beside = patch.boxes[rng.integers(len(patch.boxes)), None]
                middle = centres(beside)[0] + sizes(beside)[0] * rng.uniform(-1, 1, 2) * (1.3, 0.6)
                patch = _pasted(patch, self._cut(donor, zoom * (rng.choice((-1, 1)), 1), middle), middle)
        return patch

    def _cut(self, place: Place, zoom: Array, at: Array) -> Patch:
        tile = self._tiles[place.tile]
        shift = at - zoom * (place.x, place.y)
        transform = zoom_transform(zoom, shift)
        size = SIDE, SIDE
        pictures = [cv2.warpAffine(picture, transform, size, borderValue=(NEUTRAL,) * 3) for picture in tile.pictures]
        ignored = cv2.warpAffine(tile.ignored.view(np.uint8), transform, size, flags=cv2.INTER_NEAREST)
        boxes = np.sort(tile.boxes.reshape(-1, 2, 2) * zoom + shift, axis=1).reshape(-1, 4)
        is_inside = ((boxes[:, 2:] > 0) & (boxes[:, :2] < SIDE)).all(axis=1)
        return Patch(pictures, boxes[is_inside], ignored)


def _recoloured(patch: Patch, rng: np.random.Generator) -> Patch:
    """Also takes the motion out of some patches."""
    frame = patch.pictures[0]
    pictures = [frame] * len(patch.pictures) if rng.random() < WITHOUT_MOTION else patch.pictures
    gains = np.exp(GAIN * rng.uniform(-1, 1) + TINT * rng.uniform(-1, 1, 3))
    order = rng.permutation(3) if rng.random() < 0.5 else np.arange(3)
    colours = np.column_stack([np.diag(gains)[order], np.full(3, BIAS * rng.uniform(-1, 1))])
    return patch._replace(pictures=[cv2.transform(picture, colours) for picture in pictures])


def _drawn(cumulative_shares: Array, rng: np.random.Generator) -> int:
    return int(cumulative_shares.searchsorted(rng.random() * cumulative_shares[-1]))


def _without_large(patch: Patch) -> Patch:
    sides = longer_sides(patch.boxes)
    paint(patch.ignored, patch.boxes[(sides > MAX_LEARNT_SIDE) & (sides < MIN_BACKGROUND_SIDE)], True)
    return patch._replace(boxes=patch.boxes[sides <= MAX_LEARNT_SIDE])


def _pasted(patch: Patch, donor: Patch, middle: Array) -> Patch:
    """Pastes the donor's object at `middle` in front, if it stands alone, is solid and hides little."""
    if not len(donor.boxes):
        return patch
    box = donor.boxes[np.abs(centres(donor.boxes) - middle).sum(axis=1).argmin(), None]
    stands_alone = np.count_nonzero(intersections(box, donor.boxes)) <= 1
    if not stands_alone or (intersections(box, patch.boxes) > MAX_HIDDEN * areas(patch.boxes)).any():
        return patch
    x1, y1, x2, y2 = np.maximum(box[0].round(), 0).astype(int).tolist()
    frame, background, earlier = donor.pictures
    inside = np.s_[y1:y2, x1:x2]
    around = np.s_[max(y1 - 3, 0) : y2 + 3, max(x1 - 3, 0) : x2 + 3]
    if not frame[inside].size or np.mean(difference(frame[inside], background[inside]) > CHANGED) < MIN_SOLID:
        return patch
    for target, source, part in (patch.pictures[0], frame, inside), (patch.pictures[2], earlier, around):
        alpha = np.clip(difference(source[part], background[part]) / (2 * CHANGED) - 0.25, 0, 1)[..., None]
        target[part] = target[part] * (1 - alpha) + source[part] * alpha
    return patch._replace(boxes=np.vstack([patch.boxes, box]))
