"""A contact sheet of a detector's training examples."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps.data.tiles.tile import Tile, zoom_transform
from edgecaps_runtime.types import Array

COLUMNS, ROWS, SIDE, GAP = 10, 6, 120, 4
GREEN, RED = (80, 255, 80), (0, 0, 255)


def sheet_of(tiles: Sequence[Tile]) -> bytes:
    """Returns a PNG of enlarged objects, sampled evenly. Examples have a green box, and ignored pixels a red tint."""
    objects = [(tile, box) for tile in tiles for box in tile.own_boxes]
    chosen = np.linspace(0, len(objects) - 1, min(len(objects), COLUMNS * ROWS)).round().astype(int)
    rows = math.ceil(len(chosen) / COLUMNS)
    sheet = np.full((rows * (SIDE + GAP), COLUMNS * (SIDE + GAP), 3), 255, np.uint8)
    for place, number in enumerate(chosen.tolist()):
        top, left = (at * (SIDE + GAP) for at in divmod(place, COLUMNS))
        sheet[top : top + SIDE, left : left + SIDE] = _around(*objects[number])
    return cv2.imencode(".png", sheet)[1].tobytes()


def _around(tile: Tile, box: Array) -> Array:
    zoom = SIDE / max(2.5 * (box[2:] - box[:2]).max(), 24)
    shift = SIDE / 2 - zoom * (box[:2] + box[2:]) / 2
    transform = zoom_transform(np.full(2, zoom), shift)
    picture = cv2.warpAffine(tile.pictures[0], transform, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    ignored = cv2.warpAffine(tile.ignored.view(np.uint8), transform, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    picture[ignored > 0] = 0.7 * picture[ignored > 0] + 0.3 * np.array(RED)
    for x1, y1, x2, y2 in (tile.boxes * zoom + np.tile(shift, 2)).round().astype(int).tolist():
        cv2.rectangle(picture, (x1, y1), (x2, y2), GREEN)
    return picture
