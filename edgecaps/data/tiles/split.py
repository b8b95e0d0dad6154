"""The validation split of scenes. Held-out scenes differ from the training scenes as much as the data allows."""

import logging
from collections.abc import Sequence
from itertools import compress

import numpy as np

from edgecaps.data.tiles.tile import Tile

log = logging.getLogger(__name__)

BUDGET = 1.5 * 2**30  # bytes of pixels
HELD_OUT = 0.15
# Whole clips are held out only if there are at least this many.
MIN_CLIPS = 7
STRETCHES = 20


def split(tiles: list[Tile], given: list[Tile] | None = None) -> tuple[list[Tile], list[Tile]]:
    """Returns the training scenes and the validation scenes, which are the `given` scenes or else a held-out part."""
    parts = (tiles, given) if given else _held_out(tiles)
    if all(any(len(tile.own_boxes) for tile in part) for part in parts):
        return parts
    log.warning("There is too little to hold any out, so the threshold is chosen on what is trained on.")
    return tiles, tiles


def _held_out(tiles: Sequence[Tile]) -> tuple[list[Tile], list[Tile]]:
    """Splits the scenes into a training part and a held-out part.

    If there are enough clips or still pictures, stretches of consecutive clips or pictures are held out. Otherwise
    stretches of consecutive frames are held out. Each scene's origin must be (clip, frame index).
    """
    clips, frames = np.array([tile.origin for tile in tiles]).reshape(-1, 2).T
    if len(np.unique(clips)) >= MIN_CLIPS:
        ranks = np.unique(clips, return_inverse=True)[1]
        # Neighbouring clips share a group, because they were often filmed together.
        groups = ranks * min(STRETCHES, ranks.max() + 1) // (ranks.max() + 1)
    else:
        lengths = {clip: frames[clips == clip].max() + 1 for clip in np.unique(clips)}
        groups = frames * STRETCHES // np.array([lengths[clip] for clip in clips], int)
    # The held-out groups are evenly spaced.
    is_held = np.floor((groups + 4) * HELD_OUT) > np.floor((groups + 3) * HELD_OUT)
    return list(compress(tiles, ~is_held)), list(compress(tiles, is_held))
