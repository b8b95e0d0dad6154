"""The validation split of tiles. Held-out tiles differ from the training tiles as much as the data allows."""

import logging
from collections.abc import Sequence
from itertools import compress

import numpy as np

from edgecaps.data.tiles.tile import Tile

log = logging.getLogger(__name__)

HELD_OUT = 0.15
MIN_CLIPS = 7  # for whole clips to be held out
STRETCHES = 20


def split(tiles: list[Tile], given: list[Tile] | None = None) -> tuple[list[Tile], list[Tile]]:
    """Returns the training tiles and the validation tiles, which are the `given` ones or else a held-out part."""
    parts = (tiles, given) if given else _held_out(tiles)
    if all(any(len(tile.own_boxes) for tile in part) for part in parts):
        return parts
    log.warning("There is too little to hold any out, so the threshold is chosen on what is trained on.")
    return tiles, tiles


def _held_out(tiles: Sequence[Tile]) -> tuple[list[Tile], list[Tile]]:
    """Holds out stretches of consecutive clips or still pictures if there are enough, and otherwise of frames."""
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
