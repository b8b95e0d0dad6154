"""Batches of small, randomly augmented patches of the scenes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps.data.tiles.tile import TileSet, paint
from edgecaps_runtime.background.pixels import difference
from edgecaps_runtime.detectors.learned.model import CELL, CHANGED, NEUTRAL
from edgecaps_runtime.detectors.learned.pyramid import MAX_LEVEL_SIDE, OVERLAP
from edgecaps_runtime.imaging.boxes import areas, centres, intersections, longer_sides, sizes
from edgecaps_runtime.types import Array

BATCH, SIDE = 16, 64
BATCH_PIXELS = BATCH * SIDE**2
# These shares of a batch are cut around objects and around the detector's mistakes (hard examples). The other patches
# are cut at random places.
ON_OBJECTS, ON_MISTAKES = 0.5, 0.3
# SHRUNK_SHARE of the objects are taken from a coarser pyramid level than the level that they belong to. There they are
# smaller, and simulate distant objects. Such an object must have at least MIN_SHRUNK pixels at that level.
SHRUNK_SHARE, MIN_SHRUNK = 0.5, 5
# These are the minimum, mode and maximum of the logarithm of the zoom.
ZOOM = -0.4, 0.0, 0.6
# An object whose longer side has more than LEARNT pixels belongs to a coarser pyramid level, and is ignored in the
# loss. If that side has MIN_BACKGROUND_SIDE pixels or more, the area of the object's box is labelled background
# instead. The network then learns not to report a piece of a large object, such as a car's wheel, as a small object.
LEARNT, MIN_BACKGROUND_SIDE = 1.15 * OVERLAP * MAX_LEVEL_SIDE, 2 * MAX_LEVEL_SIDE
# STRETCH, GAIN and TINT are logarithms of factors. BIAS is in grey levels.
STRETCH, GAIN, TINT, BIAS = 0.08, 0.3, 0.08, 20
# This share of the patches has its motion cues removed, so that the network also learns from appearance alone.
WITHOUT_MOTION = 0.15
# These control copy-paste augmentation. PASTE_PROBABILITY is the chance of trying to paste one more object. A pasted
# object may hide at most MAX_HIDDEN of another box. At least SOLID of the pasted object's own box must differ from the
# camera's view without objects. MAX_HIDDEN and SOLID are shares of a box's area.
PASTE_PROBABILITY, MAX_HIDDEN, SOLID = 0.5, 0.6, 0.3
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


class Patches:
    def __init__(self, tiles: TileSet) -> None:
        self.mistakes: Sequence[Place] = ()
        self._tiles, self._pastes = tiles.training, tiles.is_self_taught
        self._objects, self._shrunk = list[Place](), list[Place]()
        for number, tile in enumerate(self._tiles):
            sides = longer_sides(tile.boxes)
            shrunk = tile.boxes[(sides >= MIN_SHRUNK) & (sides <= MAX_LEVEL_SIDE / 2) & bool(tile.level)]
            self._objects += [Place(number, x, y) for x, y in centres(tile.own_boxes).tolist()]
            self._shrunk += [Place(number, x, y) for x, y in centres(shrunk).tolist()]
        # Near objects are few, and a lorry that is seldom seen whole is boxed by its cab. So each level is drawn by the
        # square root of its number of objects.
        levels = np.array([self._tiles[place.tile].level or 0 for place in self._objects])
        self._object_shares = np.cumsum(np.bincount(levels)[levels] ** -0.5)
        # Scenes are weighted by the square root of their area.
        # By area alone, the coarse levels would hardly ever be drawn.
        self._shares = np.cumsum([tile.ignored.size**0.5 for tile in self._tiles])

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
        patches = [_without_large(self._changed(self._crowded(self._place(rng), rng), rng)) for _ in range(BATCH)]
        boxes = np.tile(
            np.array(PADDING_BOX, np.float32), (len(patches), max(len(patch.boxes) for patch in patches) + 1, 1)
        )
        for row, patch in zip(boxes, patches, strict=True):
            row[: len(patch.boxes)] = patch.boxes
        ignored = np.array([patch.ignored[::CELL, ::CELL] > 0 for patch in patches])
        return np.stack([patch.pictures for patch in patches], axis=1), boxes, ignored

    def _place(self, rng: np.random.Generator) -> Place:
        if (draw := rng.random()) < ON_OBJECTS:
            if self._shrunk and rng.random() < SHRUNK_SHARE:
                return self._shrunk[rng.integers(len(self._shrunk))]
            return self._objects[_drawn(self._object_shares, rng)]
        if draw < ON_OBJECTS + ON_MISTAKES and self.mistakes:
            return self.mistakes[int(rng.integers(len(self.mistakes)))]
        tile = _drawn(self._shares, rng)
        return Place(tile, *rng.random(2) * self._tiles[tile].ignored.shape[::-1])

    def _crowded(self, place: Place, rng: np.random.Generator) -> Patch:
        """Cuts a patch at `place`.

        If the labels come from the motion detector and not from ground truth, objects from other frames are pasted in.
        The network can then learn about crowds from video of lone pedestrians.
        """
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
        tile, size = self._tiles[place.tile], (SIDE, SIDE)
        shift = at - zoom * place[1:]
        # The extra shift is needed because OpenCV measures coordinates from pixel centres.
        transform = np.column_stack([np.diag(zoom), shift + (zoom - 1) / 2])
        pictures = [cv2.warpAffine(picture, transform, size, borderValue=(NEUTRAL,) * 3) for picture in tile.pictures]
        ignored = cv2.warpAffine(tile.ignored.view(np.uint8), transform, size, flags=cv2.INTER_NEAREST)
        boxes = np.sort(tile.boxes.reshape(-1, 2, 2) * zoom + shift, axis=1).reshape(-1, 4)
        return Patch(pictures, boxes[((boxes[:, 2:] > 0) & (boxes[:, :2] < SIDE)).all(axis=1)], ignored)

    def _changed(self, patch: Patch, rng: np.random.Generator) -> Patch:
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
    paint(patch.ignored, patch.boxes[(sides > LEARNT) & (sides < MIN_BACKGROUND_SIDE)], True)
    return patch._replace(boxes=patch.boxes[sides <= LEARNT])


def _pasted(patch: Patch, donor: Patch, middle: Array) -> Patch:
    """Returns the patch with the donor's object at `middle` pasted in front.

    The patch is unchanged if that object overlaps another object in the donor patch, or would hide too much of a box in
    the patch.
    """
    if not len(donor.boxes):
        return patch
    box = donor.boxes[np.abs(centres(donor.boxes) - middle).sum(axis=1).argmin(), None]
    if (
        np.count_nonzero(intersections(box, donor.boxes)) > 1
        or (intersections(box, patch.boxes) > MAX_HIDDEN * areas(patch.boxes)).any()
    ):
        return patch
    x1, y1, x2, y2 = np.maximum(box[0].round(), 0).astype(int).tolist()
    frame, background, earlier = donor.pictures
    near, close = np.s_[y1:y2, x1:x2], np.s_[max(y1 - 3, 0) : y2 + 3, max(x1 - 3, 0) : x2 + 3]
    if not frame[near].size or np.mean(difference(frame[near], background[near]) > CHANGED) < SOLID:
        return patch
    for target, source, part in (patch.pictures[0], frame, near), (patch.pictures[2], earlier, close):
        alpha = np.clip(difference(source[part], background[part]) / (2 * CHANGED) - 0.25, 0, 1)[..., None]
        target[part] = target[part] * (1 - alpha) + source[part] * alpha
    return patch._replace(boxes=np.vstack([patch.boxes, box]))
