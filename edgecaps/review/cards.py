"""Reading a folder of crops as cards. Links are passed over, since they may lead out of the folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgecaps_runtime.imaging.images import is_image, is_junk, natural_order
from edgecaps_runtime.inference.metadata import OVERVIEW, UNSORTED


@dataclass(frozen=True)
class Card:
    """A track's folder, or an image that lies in a class's folder by itself."""

    label: str  # The name of its class's folder.
    name: str
    crops: tuple[str, ...]  # The paths of its images within it, in order of time. A single image has only "".
    is_guess: bool
    serial: int  # This number stays with the card when it moves, and changes when its crops do.

    @property
    def id(self) -> str:
        return f"{self.label}/{self.name}"

    @property
    def is_answered(self) -> bool:
        """Whether a person has given it its class."""
        return self.label != UNSORTED and not self.is_guess


def class_folders(folder: Path) -> list[str]:
    return sorted((entry.name for entry in _entries(folder) if entry.is_dir()), key=natural_order)


def tracks_in(class_folder: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The name and the crops of each card."""
    for entry in _entries(class_folder):
        if entry.is_dir():
            if crops := sorted(_images(Path(entry)), key=natural_order):
                yield entry.name, tuple(crops)
        elif is_image(Path(entry.name)) and entry.name != OVERVIEW:
            yield entry.name, ("",)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """A folder that `collect` has just withdrawn is empty."""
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
