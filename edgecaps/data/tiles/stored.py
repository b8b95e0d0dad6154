"""The scenes that a run folder stores: some for INT8 calibration, and held-out scenes for the accuracy gate."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgecaps.data.tiles.tile import Tile, TileSet
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_format, write_bytes

# The scenes in files of format version 1 have no pyramid levels.
FORMAT = 2
PIXELS = {"training": 10**6, "validation": 8 * 10**6}


def save_tiles(path: Path, tiles: TileSet) -> None:
    arrays, file = {"format": np.array(FORMAT)}, io.BytesIO()
    for part, pixels in PIXELS.items():
        for number, tile in enumerate(_random_subset(getattr(tiles, part), pixels)):
            fields = {"pictures": np.array(tile.pictures), "boxes": tile.boxes, "ignored": tile.ignored}
            fields |= {} if tile.level is None else {"level": np.array(tile.level)}
            arrays |= {f"{part}.{number}.{name}": array for name, array in fields.items()}
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    write_bytes(path, file.getvalue())


def read_tiles(path: Path) -> TileSet:
    try:
        with np.load(path) as arrays:
            check_format(int(arrays["format"]), FORMAT, path)
            stems = [name.removesuffix("boxes") for name in arrays if name.endswith("boxes")]
            tiles = {
                stem: Tile(
                    list(arrays[stem + "pictures"]),
                    (0, 0, 0, 0),
                    None,
                    int(arrays[stem + "level"]) if stem + "level" in arrays else None,
                    1,
                    arrays[stem + "boxes"],
                    arrays[stem + "ignored"],
                )
                for stem in stems
            }
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is missing or damaged ({error}). Copy the whole run folder again.") from error
    training, validation = ([tile for stem, tile in tiles.items() if stem.startswith(part)] for part in PIXELS)
    return TileSet(training, validation)


def _random_subset(tiles: Sequence[Tile], pixels: int) -> list[Tile]:
    shuffled = [tiles[at] for at in np.random.default_rng(0).permutation(len(tiles))]
    return shuffled[: np.searchsorted(np.cumsum([tile.ignored.size for tile in shuffled]), pixels) + 1]
