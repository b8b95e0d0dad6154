"""Loading of tiles from the data that a user gives to `train-detector`."""

import logging
import os
from pathlib import Path

import numpy as np

from edgecaps.data.dataset import Purpose
from edgecaps.data.footage.clips import has_truth, open_footage, videos_in
from edgecaps.data.formats.folders import subfolders
from edgecaps.data.load import find_footage, find_pictures
from edgecaps.data.tiles.labelled import from_footage, from_pictures
from edgecaps.data.tiles.rejects import Rejects
from edgecaps.data.tiles.split import HELD_OUT, split
from edgecaps.data.tiles.tile import Tile, TileSampler, TileSet
from edgecaps.data.tiles.unlabelled import from_motion
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.addresses import redact

log = logging.getLogger(__name__)

BUDGET = 1.5 * 2**30  # bytes of pixels
CROP_SUFFIXES = {".npz", ".csv", ".mat", ".zip"}


def load_tiles(
    data: str, last: int | None = None, seed: int = 0, rejects: Rejects | None = None, *, self_teach: bool = False
) -> TileSet:
    path = Path(data)
    rng = np.random.default_rng(seed)
    sampler = TileSampler(BUDGET, rng)
    may_have_truth = os.path.exists(data) and not (self_teach or rejects)
    labelled = _labelled(path, "train", last, sampler) if may_have_truth else None
    given = None
    if labelled is None:
        sources = _sources(data)
        log.info("Learning from what moves in %s, with no truth.", redact(data))
        tiles = from_motion(sources, last, sampler, rejects)
    else:
        tiles = labelled
        if find_footage(path, "val") != path:
            given = _labelled(path, "val", None, TileSampler(HELD_OUT * BUDGET, rng))
    if not any(len(tile.own_boxes) for tile in tiles):
        raise UserError(f"{redact(data)} has no box of 2 pixels or more within its frames. Check its labels.")
    return TileSet(*split(tiles, given), is_self_taught=labelled is None)


def _sources(data: str) -> list[Source]:
    """A folder may hold several videos, or the frames of one."""
    path = Path(data)
    videos = videos_in(path) if os.path.isdir(data) else []
    if videos:
        return [parse_source(str(video)) for video in videos]
    if (os.path.isdir(data) and subfolders(path)) or path.suffix.lower() in CROP_SUFFIXES:
        raise UserError(
            f"{data} has no whole pictures with boxes. A detector learns from video, with MOTChallenge truth or "
            "without, from a camera, or from a set of pictures with boxes. Crops are for: edgecaps train"
        )
    return [parse_source(data)]


def _labelled(path: Path, purpose: Purpose, last: int | None, sampler: TileSampler) -> list[Tile] | None:
    footage = find_footage(path, purpose)
    if footage and has_truth(footage):
        return from_footage(open_footage(footage), last, sampler)
    pictures = find_pictures(path, purpose)
    if pictures is None:
        return None
    if last:
        raise UserError(f"--last counts the frames of video, and {path} is none. Leave it out.")
    return from_pictures(pictures, sampler)
