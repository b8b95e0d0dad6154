"""Class folders: CLASS/image.png and CLASS/GROUP/image.png, with or without train/, val/ and test/ above them."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from edgecaps.data.dataset import SPLITS, Purpose, Sample, choose_split, class_name
from edgecaps_runtime.formats.guesses import read_guesses
from edgecaps_runtime.imaging.crop_files import OVERVIEW, UNSORTED
from edgecaps_runtime.imaging.images import is_image, is_junk, natural_order, read_image
from edgecaps_runtime.system.files import unescaped_name


def subfolders(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if path.is_dir() and not is_junk(path.name)), key=natural_order)


def split_folders(folder: Path) -> list[str]:
    """A single split name among other folders is taken as a class, since "train" is also a vehicle."""
    names = [part.name for part in subfolders(folder)] if folder.is_dir() else []
    splits = [name for name in names if name.lower() in SPLITS]
    return splits if len(splits) > 1 or splits == names else []


def split_path(path: Path, purpose: Purpose) -> Path | None:
    """Returns the path of the split for `purpose`. If the data has no validation split, "val" gives None."""
    splits = split_folders(path)
    if not splits:
        return None if purpose == "val" else path
    split = choose_split(splits, purpose, path)
    return path / split if split else None


def images_under(folder: Path) -> Iterator[Path]:
    return filter(is_image, files_under(folder))


def files_under(folder: Path) -> Iterator[Path]:
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(parent))
        unvisited = (name for name in folders if os.path.realpath(os.path.join(parent, name)) not in visited)
        folders[:] = sorted((name for name in unvisited if not is_junk(name)), key=natural_order)
        yield from (Path(parent, name) for name in sorted(files, key=natural_order) if not is_junk(name))


def read_folder(folder: Path) -> list[Sample]:
    """Returns a sample for each image. Images outside any class folder, or among the unsorted crops, have no label."""
    guesses = read_guesses(folder)
    samples = []
    for path in images_under(folder):
        if path.name == OVERVIEW:
            continue
        *parents, _ = path.relative_to(folder).parts
        label = class_name(unescaped_name(parents[0])) if parents and parents[0] != UNSORTED else None
        group = "/".join(parents[:2]) if len(parents) > 1 else None
        is_guess = (group or "/".join([*parents, path.name])) in guesses
        samples.append(Sample(partial(read_image, path), str(path), label, group, is_guess))
    return samples
