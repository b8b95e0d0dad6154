"""The tiles that a run folder stores: some for INT8 calibration, and held-out ones for the accuracy gate."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from edgecaps.data.tiles.tile import Tile, TileSet
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_format, replacing
from edgecaps_runtime.types import Array

FORMAT = 2  # Format 1 has no pyramid levels.
PIXELS = {"training": 10**6, "validation": 8 * 10**6}


def save_tiles(path: Path, tiles: TileSet) -> None:
    arrays = {"format": np.array(FORMAT)}
    for part, pixels in PIXELS.items():
        for number, tile in enumerate(_random_subset(getattr(tiles, part), pixels)):
            arrays[f"{part}.{number}.pictures"] = np.array(tile.pictures)
            arrays[f"{part}.{number}.boxes"] = tile.boxes
            arrays[f"{part}.{number}.ignored"] = tile.ignored
            if tile.level is not None:
                arrays[f"{part}.{number}.level"] = np.array(tile.level)
    with replacing(path) as temporary:
        np.savez_compressed(temporary, **arrays)  # type: ignore[arg-type]


def read_tiles(path: Path) -> TileSet:
    try:
        with np.load(path) as arrays:
            check_format(int(arrays["format"]), FORMAT, path)
            return TileSet(_read_part(arrays, "training"), _read_part(arrays, "validation"))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is missing or damaged ({error}). Copy the whole run folder again.") from error


def _read_part(arrays: Mapping[str, Array], part: str) -> list[Tile]:
    tiles = []
    for stem in [name.removesuffix(".boxes") for name in arrays if name.startswith(part) and name.endswith(".boxes")]:
        level = int(arrays[f"{stem}.level"]) if f"{stem}.level" in arrays else None
        pictures, boxes, ignored = (arrays[f"{stem}.{name}"] for name in ("pictures", "boxes", "ignored"))
        tiles.append(Tile(list(pictures), level, boxes=boxes, ignored=ignored))
    return tiles


def _random_subset(tiles: Sequence[Tile], pixels: int) -> list[Tile]:
    shuffled = [tiles[at] for at in np.random.default_rng(0).permutation(len(tiles))]
    return shuffled[: np.searchsorted(np.cumsum([tile.ignored.size for tile in shuffled]), pixels) + 1]
