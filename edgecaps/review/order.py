"""The order in which cards are shown: similar cards together or, with a model, the least confident first.

The order only changes when new tracks appear, so that no card moves away from under the pointer.
"""

from collections.abc import Iterable

import numpy as np
from scipy.cluster import hierarchy

from edgecaps.review.cards import Card
from edgecaps.review.folder import Changed
from edgecaps.review.views import Views
from edgecaps_runtime.inference.metadata import UNSORTED
from edgecaps_runtime.types import Array

MAX_CLUSTERED, COMPONENTS = 3000, 24  # The memory for clustering grows with the square of the number of tracks.


class Order:
    def __init__(self, views: Views) -> None:
        self._views = views
        self._ranks: dict[int, float] = {}  # The keys are the cards' serial numbers.
        self.update()

    def update(self) -> None:
        self._views.update()
        if not self._views.model_guesses and (features := self._views.features).keys() - self._ranks.keys():
            serials = np.array(list(features))[alike_together(_principal(np.array(list(features.values()))))]
            self._ranks = {serial: rank for rank, serial in enumerate(serials.tolist())}

    def sorted(self, cards: Iterable[Card]) -> list[Card]:
        return sorted(cards, key=lambda card: (self._rank(card), card.name))

    def keep_place(self, split: Changed) -> None:
        """Gives the parts of a split card the position of the original card."""
        self._ranks |= {part.serial: self._rank(split.before) for part in split.after}

    def _rank(self, card: Card) -> float:
        if card.serial in self._ranks or not (guess := self._views.model_guesses.get(card.serial)):
            return self._ranks.get(card.serial, 0)
        # A card whose label disagrees with the model's guess comes first.
        return guess.score if card.label in (UNSORTED, guess.label) else -guess.score


def _principal(features: Array, count: int = COMPONENTS) -> Array:
    centred = features - features.mean(axis=0)
    return np.asarray(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -count:])


def alike_together(features: Array) -> Array:
    """Returns an order in which similar rows are adjacent, which is the leaf order of Ward's clustering.

    More than MAX_CLUSTERED rows are first split in half along their first principal component.
    """
    if len(features) <= MAX_CLUSTERED:
        return np.asarray(
            hierarchy.leaves_list(hierarchy.ward(features)) if len(features) > 2 else range(len(features))
        )
    halves = np.array_split(_principal(features, 1)[:, 0].argsort(), 2)
    return np.concatenate([half[alike_together(features[half])] for half in halves])
