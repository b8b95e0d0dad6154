"""The reader that lists a folder of crops as cards. Symbolic links are skipped, since they may point outside it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgecaps_runtime.imaging.crop_files import OVERVIEW, UNSORTED
from edgecaps_runtime.imaging.images import is_image, is_junk, natural_order


@dataclass(frozen=True)
class Card:
    """One item on the review page: a track's folder, or a single image directly in a class's folder."""

    label: str  # the name of its class folder
    name: str
    crops: tuple[str, ...]  # paths within the track's folder, in order of time. A single image has the one path "".
    is_guess: bool
    serial: int  # stays the same when the card moves, and changes when its crops change

    @property
    def id(self) -> str:
        return f"{self.label}/{self.name}"

    @property
    def is_answered(self) -> bool:
        """Whether a person has given the card its class."""
        return self.label != UNSORTED and not self.is_guess


def class_folders(folder: Path) -> list[str]:
    return sorted((entry.name for entry in _entries(folder) if entry.is_dir()), key=natural_order)


def tracks_in(class_folder: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yields the name and the crops of each card in a class's folder."""
    for entry in _entries(class_folder):
        if entry.is_dir():
            if crops := sorted(_images(Path(entry)), key=natural_order):
                yield entry.name, tuple(crops)
        elif is_image(Path(entry.name)) and entry.name != OVERVIEW:
            yield entry.name, ("",)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Lists a folder without junk files and links. A folder that `collect` has just removed counts as empty."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not is_junk(entry.name) and not entry.is_symlink()]
    except FileNotFoundError:
        return []


def _images(folder: Path) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in _images(Path(entry)))
        elif is_image(Path(entry.name)):
            yield entry.name
