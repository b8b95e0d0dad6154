"""The scenes that a run folder stores: some for INT8 calibration, and held-out scenes for the accuracy gate."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgecaps.data.scenes.scene import Scene, Scenes
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_format, write_bytes

# The scenes in files of format version 1 have no pyramid levels.
FORMAT = 2
PIXELS = {"training": 10**6, "validation": 8 * 10**6}


def save_scenes(path: Path, scenes: Scenes) -> None:
    arrays, file = {"format": np.array(FORMAT)}, io.BytesIO()
    for part, pixels in PIXELS.items():
        for number, scene in enumerate(_random_subset(getattr(scenes, part), pixels)):
            fields = {"pictures": np.array(scene.pictures), "boxes": scene.boxes, "ignored": scene.ignored}
            fields |= {} if scene.level is None else {"level": np.array(scene.level)}
            arrays |= {f"{part}.{number}.{name}": array for name, array in fields.items()}
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    write_bytes(path, file.getvalue())


def read_scenes(path: Path) -> Scenes:
    try:
        with np.load(path) as arrays:
            check_format(int(arrays["format"]), FORMAT, path)
            stems = [name.removesuffix("boxes") for name in arrays if name.endswith("boxes")]
            scenes = {
                stem: Scene(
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
    training, validation = ([scene for stem, scene in scenes.items() if stem.startswith(part)] for part in PIXELS)
    return Scenes(training, validation)


def _random_subset(scenes: Sequence[Scene], pixels: int) -> list[Scene]:
    shuffled = [scenes[at] for at in np.random.default_rng(0).permutation(len(scenes))]
    return shuffled[: np.searchsorted(np.cumsum([scene.ignored.size for scene in shuffled]), pixels) + 1]
