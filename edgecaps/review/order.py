"""The order in which cards are shown: similar cards together or, with a model, the least confident first.

The order only changes when new tracks appear, so that no card moves away from under the pointer.
"""

from collections.abc import Iterable

import numpy as np
from scipy.cluster import hierarchy

from edgecaps.review.cards import Card
from edgecaps.review.features import CardFeatures
from edgecaps.review.folder import Changed
from edgecaps_runtime.imaging.crop_files import UNSORTED
from edgecaps_runtime.types import Array

MAX_CLUSTERED = 3000  # The memory for clustering grows with the square of the number of tracks.
COMPONENTS = 24


class Order:
    def __init__(self, features: CardFeatures) -> None:
        self._features = features
        self._ranks: dict[int, float] = {}  # by the card's serial number
        self.update()

    def update(self) -> None:
        self._features.update()
        vectors = self._features.vectors
        if not self._features.model_guesses and vectors.keys() - self._ranks.keys():
            serials = list(vectors)
            components = _principal(np.array(list(vectors.values())), COMPONENTS)
            self._ranks = {serials[row]: rank for rank, row in enumerate(_alike_together(components))}

    def sorted(self, cards: Iterable[Card]) -> list[Card]:
        return sorted(cards, key=lambda card: (self._rank(card), card.name))

    def inherit_rank(self, split: Changed) -> None:
        self._ranks |= {part.serial: self._rank(split.before) for part in split.after}

    def _rank(self, card: Card) -> float:
        guess = self._features.model_guesses.get(card.serial)
        if card.serial in self._ranks or not guess:
            return self._ranks.get(card.serial, 0)
        # A card whose label disagrees with the model's guess comes first.
        return guess.score if card.label in (UNSORTED, guess.label) else -guess.score


def _principal(features: Array, count: int) -> Array:
    centred = features - features.mean(axis=0)
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -count:])


def _alike_together(features: Array) -> Array:
    """Returns an order in which similar rows are adjacent: the leaf order of Ward's clustering."""
    if len(features) <= 2:
        return np.arange(len(features))
    if len(features) <= MAX_CLUSTERED:
        return np.asarray(hierarchy.leaves_list(hierarchy.ward(features)))
    halves = np.array_split(_principal(features, 1)[:, 0].argsort(), 2)
    return np.concatenate([half[_alike_together(features[half])] for half in halves])
