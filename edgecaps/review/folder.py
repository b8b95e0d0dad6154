"""Changes to a folder of crops. Every change is a rename, so the folder stays valid if the process is killed."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edgecaps.data.formats.folders import split_folders
from edgecaps.review.cards import Card, class_folders, tracks_in
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.formats.guesses import mark_guesses, read_guesses
from edgecaps_runtime.imaging.crop_files import UNSORTED
from edgecaps_runtime.imaging.images import is_image

MAX_CARDS = 200_000


class Changed(NamedTuple):
    """A card before a change, and the cards that it became. A split gives two cards."""

    before: Card
    after: tuple[Card, ...]


class ReviewFolder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise UserError(f"{path} is not a folder. Give the --out of `edgecaps collect`.")
        if splits := split_folders(path):
            raise UserError(f"{path} has splits. Review one at a time, such as {path / splits[0]}.")
        self.path = path
        self.cards: dict[str, Card] = {}
        self.version = 0  # increases with every change
        self._serials = itertools.count()
        # An id is never given to another card, so a tab with an outdated list cannot label a track it has not shown.
        self._serial_by_id: dict[str, int] = {}
        self.scan()

    def scan(self) -> None:
        self._guesses = read_guesses(self.path)
        cards = {}
        for label in class_folders(self.path):
            for name, crops in tracks_in(self.path / label):
                identity = f"{label}/{name}"
                is_guess = identity in self._guesses
                card = self.cards.get(identity)
                if not card or card.crops != crops or card.is_guess != is_guess:
                    card = Card(label, name, crops, is_guess, next(self._serials))
                cards[identity] = card
                self._serial_by_id[identity] = card.serial
                if len(cards) > MAX_CARDS:
                    raise UserError(f"{self.path} is past the limit of {MAX_CARDS:,} tracks. Review it in parts.")
        self.cards = cards
        self.version += 1

    def card(self, identity: str) -> Card:
        if identity in self.cards and not (self.path / identity).exists():
            self.scan()
        if identity not in self.cards:
            raise UserError("A track has been moved by another tab or program. The list is now up to date.")
        return self.cards[identity]

    def file(self, card: Card, crop: str) -> Path:
        return self.path / card.label / card.name / crop

    def move(self, moves: Sequence[tuple[Card, str, bool]]) -> Iterator[Changed]:
        """Takes each card with its new label and whether that is a guess. Yields each change once it is made."""
        planned = []
        for card, label, is_guess in moves:
            name = card.name if label == card.label else self._unused(label, card.name, card.serial)
            planned.append((card, replace(card, label=label, name=name, is_guess=is_guess and label != UNSORTED)))
        self._mark([moved for _, moved in planned])
        for card, moved in planned:
            if moved != card:
                self._rename(self.path / card.id, self.path / moved.id)
                yield self._note(Changed(card, (moved,)))
        self._unmark_vacated()

    def split(self, card: Card, crop: str) -> Changed:
        """Splits a track, so that `crop` and the crops after it become a new track."""
        if crop not in card.crops[1:]:
            raise UserError("Split a track at the first crop that shows the second thing.")
        at = card.crops.index(crop)
        serial = next(self._serials)
        first = replace(card, crops=card.crops[:at], serial=next(self._serials))
        free_name = self._unused(card.label, card.name, serial)
        # The new track's label is only a guess, since the user has just said that it shows another object.
        second = Card(card.label, free_name, card.crops[at:], is_guess=card.label != UNSORTED, serial=serial)
        self._mark([second])
        for name in second.crops:
            self._rename(self.file(card, name), self.file(second, name))
        return self._note(Changed(card, (first, second)))

    def revert(self, change: Changed) -> Card | None:
        """Returns the restored card. If the card has changed again since, moves nothing and returns None."""
        before, after = change
        if any(self.cards.get(card.id) is not card or not (self.path / card.id).exists() for card in after):
            return None
        kept, *split_off = after
        if kept.id != before.id:
            free_name = self._unused(before.label, before.name, before.serial)
            if free_name != before.name:  # Otherwise the card stays the same object, which earlier changes look for.
                before = replace(before, name=free_name)
        self._mark([before])
        self._rename(self.path / kept.id, self.path / before.id)
        for card in split_off:
            for name in card.crops:
                self._rename(self.file(card, name), self.file(before, name))
            remove_empty_folders(self.path / card.id)
            del self.cards[card.id]
        self._note(Changed(kept, (before,)))
        return before

    def _mark(self, cards: Sequence[Card]) -> None:
        """A person's label gets a line among the guesses too, so that no older line can be taken to apply to it."""
        marks = {card.id: card.is_guess for card in cards}
        mark_guesses(self.path, marks)
        self._guesses = (self._guesses - marks.keys()) | {track for track, is_guess in marks.items() if is_guess}

    def _unmark_vacated(self) -> None:
        """Unmarks the paths that hold no card, or a track that is later moved there by hand would count as a guess."""
        empty = {track for track in self._guesses - self.cards.keys() if track in self._serial_by_id}
        names = {track.partition("/")[2] for track in empty}
        # A track's last line must be that of its present path, in case its class is renamed by hand.
        present = {card.id: card.is_guess for card in self.cards.values() if card.name in names}
        mark_guesses(self.path, dict.fromkeys(empty, False) | present)
        self._guesses -= empty

    def _note(self, change: Changed) -> Changed:
        del self.cards[change.before.id]
        for card in change.after:
            self.cards[card.id] = card
            self._serial_by_id[card.id] = card.serial
        self.version += 1
        return change

    def _rename(self, before: Path, after: Path) -> None:
        if before != after:
            if os.path.lexists(after):  # A rename would silently replace the existing file.
                raise UserError(f"Another program has just made {after}. Try again.")
            after.parent.mkdir(parents=True, exist_ok=True)
            before.rename(after)

    def _unused(self, label: str, name: str, serial: int) -> str:
        """Returns an unused name in a class's folder, and reserves it for the card with this serial number."""
        ending = Path(name).suffix if is_image(Path(name)) else ""
        stem = name.removesuffix(ending)
        for number in itertools.count(1):
            is_reserved = self._serial_by_id.get(f"{label}/{name}", serial) != serial
            if not is_reserved and not os.path.lexists(self.path / label / name):
                break
            name = f"{stem}+{number}{ending}"
        self._serial_by_id[f"{label}/{name}"] = serial
        return name


def remove_empty_folders(top: Path) -> None:
    for folder, _, _ in os.walk(top, topdown=False):
        with suppress(OSError):  # A folder that is not empty stays.
            os.rmdir(folder)
