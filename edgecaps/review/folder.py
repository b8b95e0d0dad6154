"""A folder of crops as cards. Every change is a rename, so the folder is valid DATA whenever it is killed."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from edgecaps.data.dataset import SPLITS, class_name
from edgecaps.data.formats.folders import split_folders
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_image, is_junk, natural_order
from edgecaps_runtime.inference.metadata import OVERVIEW
from edgecaps_runtime.system.files import safe_name

MAX_CARDS = 200_000


@dataclass(frozen=True)
class Card:
    """A track's folder, or an image that lies in a class's folder by itself."""

    label: str
    name: str
    crops: tuple[str, ...]  # the paths of its images within it, in order of time; only "" for a single image

    @property
    def id(self) -> str:
        return f"{self.label}/{self.name}"


class ReviewFolder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise UserError(f"{path} is not a folder. Give the --out of `edgecaps collect`.")
        if splits := split_folders(path):
            raise UserError(f"{path} has splits. Review one at a time, such as {path / splits[0]}.")
        self.path = path
        self.cards: dict[str, Card] = {}
        self._changes: list[list[tuple[Path, Path]]] = []  # the renames of each, for undo
        self.scan()

    @property
    def can_undo(self) -> bool:
        return bool(self._changes)

    def scan(self) -> None:
        """Links are passed over, since they may lead out of the folder."""
        self.labels = sorted((entry.name for entry in _entries(self.path) if entry.is_dir()), key=natural_order)
        found = (self._card(label, entry.name) for label in self.labels for entry in _entries(self.path / label))
        self.cards = {card.id: card for card in itertools.islice(filter(None, found), MAX_CARDS + 1)}
        if len(self.cards) > MAX_CARDS:
            raise UserError(f"{self.path} is past the limit of {MAX_CARDS:,} tracks. Review it in parts.")

    def card(self, identity: str) -> Card:
        if identity not in self.cards or not (self.path / identity).exists():
            raise UserError(f"{identity} is no longer there. Load the page again.")
        return self.cards[identity]

    def file(self, card: Card, crop: str) -> Path:
        return self.path / card.label / card.name / crop

    def add_label(self, text: str) -> str:
        """Returns the name of its folder."""
        if text in self.labels:
            return text
        label = class_name(text)
        if not label or label != safe_name(label) or is_junk(label):
            raise UserError(
                f'"{text}" cannot name a class. Use a short name with no dot at an end and none of /\\:*?"<>|'
            )
        if label.lower() in SPLITS and any(other.lower() in SPLITS for other in self.labels if other != label):
            raise UserError(
                f"With {label} too, the classes would be taken for a data set's splits. Choose another name."
            )
        if (self.path / label).is_symlink():
            raise UserError(f"{label} is a link, which may lead out of {self.path}. Choose another name.")
        (self.path / label).mkdir(exist_ok=True)
        self.labels = sorted({*self.labels, label}, key=natural_order)
        return label

    def move(self, labels: dict[str, str]) -> None:
        """Give each of these cards its label."""
        cards = [self.card(identity) for identity in labels]
        folders = {text: self.add_label(text) for text in set(labels.values())}
        with self._change() as renames:
            for card in cards:
                if (label := folders[labels[card.id]]) != card.label:
                    self._rename(self.path / card.id, _unused(self.path / label / card.name), renames)

    def split(self, identity: str, crop: str) -> None:
        """That crop and those after it become a track of their own."""
        card = self.card(identity)
        if crop not in card.crops[1:]:
            raise UserError("Split a track at the first crop that shows the second thing.")
        second = _unused(self.path / card.id)
        with self._change() as renames:
            for name in card.crops[card.crops.index(crop) :]:
                self._rename(self.file(card, name), second / name, renames)

    def undo(self) -> None:
        renames = self._changes.pop() if self._changes else []
        try:
            for before, after in reversed(renames):
                self._rename(after, _unused(before), [])
                if len(after.relative_to(self.path).parts) > 2:
                    with suppress(OSError):  # it is not empty yet
                        after.parent.rmdir()
        finally:
            self._refresh(renames)

    @contextmanager
    def _change(self) -> Iterator[list[tuple[Path, Path]]]:
        """One that fails half way can be undone too."""
        renames: list[tuple[Path, Path]] = []
        try:
            yield renames
        finally:
            self._changes += [renames] if renames else []
            self._refresh(renames)

    def _rename(self, before: Path, after: Path, renames: list[tuple[Path, Path]]) -> None:
        after.parent.mkdir(parents=True, exist_ok=True)
        before.rename(after)
        renames.append((before, after))

    def _refresh(self, renames: Sequence[tuple[Path, Path]]) -> None:
        for label, name in {path.relative_to(self.path).parts[:2] for rename in renames for path in rename}:
            self.cards.pop(f"{label}/{name}", None)
            if card := self._card(label, name):
                self.cards[card.id] = card

    def _card(self, label: str, name: str) -> Card | None:
        path = self.path / label / name
        if path.is_dir():
            crops = sorted(_images(path), key=natural_order)
            return Card(label, name, tuple(crops)) if crops else None
        return Card(label, name, ("",)) if is_image(path) and name != OVERVIEW and path.exists() else None


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not is_junk(entry.name) and not entry.is_symlink()]


def _images(folder: Path) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in _images(Path(entry)))
        elif is_image(Path(entry.name)):
            yield entry.name


def _unused(path: Path) -> Path:
    ending = path.suffix if is_image(path) else ""
    stem = path.name.removesuffix(ending)
    names = (path.with_name(f"{stem}+{number}{ending}" if number else path.name) for number in itertools.count())
    return next(name for name in names if not os.path.lexists(name))
