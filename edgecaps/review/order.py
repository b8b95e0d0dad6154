"""The order in which cards are shown: alike ones together or, with a model, the least sure first."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy

from edgecaps.progress import progress_bar
from edgecaps.review.folder import Card, ReviewFolder
from edgecaps_runtime.imaging.images import DamagedImage, read_image, shrink
from edgecaps_runtime.inference.metadata import UNSORTED
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.types import Array, Shape

log = logging.getLogger(__name__)

CROPS_READ, THUMBNAIL = 2, Shape(3, 10, 10)
BATCH, MOST_CLUSTERED, COMPONENTS = 256, 3000, 24  # clustering takes memory by the square

Key = tuple[int, tuple[str, ...]]  # what a card keeps when it gets another label


class Guess(NamedTuple):
    label: str
    score: float


class Order:
    def __init__(self, folder: ReviewFolder, recognizer: Recognizer | None) -> None:
        self._folder, self._recognizer = folder, recognizer
        self._keys: dict[Card, Key] = {}
        self._features: dict[Key, Array] = {}
        self._guesses: dict[Key, Guess] = {}
        self._ranks: dict[Key, float] = {}
        self.update()

    def update(self) -> None:
        """Look at the cards that are new."""
        new = [card for card in self._folder.cards.values() if self._key(card) not in self._features]
        with progress_bar("Reading tracks", len(new)) as advance:
            for start in range(0, len(new), BATCH):
                self._read(new[start : start + BATCH])
                advance(len(new[start : start + BATCH]))
        if new and not self._recognizer:
            keys = list(self._features)
            order = alike_together(_principal(np.array(list(self._features.values()))))
            self._ranks = {keys[index]: rank for rank, index in enumerate(order)}

    def guess(self, card: Card) -> Guess | None:
        if self._recognizer and self._key(card) not in self._features:
            self._read([card])
        return self._guesses.get(self._key(card))

    def sorted(self, cards: Iterable[Card]) -> list[Card]:
        return sorted(cards, key=lambda card: (self._rank(card), card.name))

    def keep_place(self, card: Card, parts: Iterable[Card]) -> None:
        """The parts of a card that was split are shown where it was."""
        self._ranks |= dict.fromkeys(map(self._key, parts), self._rank(card))

    def _rank(self, card: Card) -> float:
        if (rank := self._ranks.get(self._key(card))) is not None or not (guess := self.guess(card)):
            return rank or 0
        return guess.score if card.label in (UNSORTED, guess.label) else -guess.score  # it doubts the label

    def _key(self, card: Card) -> Key:
        """Tracks of two classes may share a name, but a rename keeps the inode."""
        if card not in self._keys:
            self._keys[card] = (self._folder.path / card.id).stat().st_ino, card.crops
        return self._keys[card]

    def _read(self, cards: Sequence[Card]) -> None:
        images = {self._key(card): self._images(card) for card in cards}
        self._features |= {key: np.mean(list(map(_features, own)), axis=0) for key, own in images.items()}
        if recognizer := self._recognizer:
            crops = np.array([shrink(image, recognizer.shape) for own in images.values() for image in own])
            scores = np.split(recognizer.scores(crops), np.cumsum([len(own) for own in images.values()])[:-1])
            for key, mean in zip(images, (own.mean(axis=0) for own in scores), strict=True):
                self._guesses[key] = Guess(recognizer.classes[mean.argmax()], float(mean.max()))

    def _images(self, card: Card) -> list[Array]:
        """From the middle of its track, where it is wholly in view."""
        names = {card.crops[len(card.crops) * (place + 1) // (CROPS_READ + 1)] for place in range(CROPS_READ)}
        try:
            return [read_image(self._folder.file(card, name)) for name in names]
        except DamagedImage as error:
            log.warning("%s", error)
            return [np.zeros((4, 4), np.uint8)]


def _features(image: Array) -> Array:
    """Shape, whatever the light; colour; and size."""
    small = shrink(image, THUMBNAIL).astype(np.float32) / 255
    grey = small.mean(axis=2)
    shape = (grey - grey.mean()) / (grey.std() + 0.03) / 10
    return np.concatenate([shape.ravel(), 1.5 * small[2:-2, 2:-2].mean(axis=(0, 1)), 0.7 * np.log(image.shape[:2])])


def _principal(features: Array, count: int = COMPONENTS) -> Array:
    centred = features - features.mean(axis=0)
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -count:])


def alike_together(features: Array) -> Array:
    """The leaves of Ward's clustering. Too many for that are first halved along their widest direction."""
    if len(features) <= MOST_CLUSTERED:
        return np.asarray(
            hierarchy.leaves_list(hierarchy.ward(features)) if len(features) > 2 else range(len(features))
        )
    halves = np.array_split(_principal(features, 1)[:, 0].argsort(), 2)
    return np.concatenate([half[alike_together(features[half])] for half in halves])
