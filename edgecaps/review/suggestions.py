"""The guessed classes of a folder's tracks, which are updated as the user answers."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from edgecaps.review.cards import Card
from edgecaps.review.classes import Classes
from edgecaps.review.embeddings import Embeddings
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.learner import Learner
from edgecaps.review.views import Guess, Views
from edgecaps_runtime.inference.metadata import UNSORTED
from edgecaps_runtime.types import Array

# Once this many tracks are embedded, the embeddings are used without waiting for the rest.
MIN_EMBEDDED = 300
RECENT_ANSWERS, MIN_CLASS_ANSWERS = 10, 3


class Suggestions:
    def __init__(
        self, folder: ReviewFolder, classes: Classes, views: Views, embeddings: Embeddings | None, seed: int | None
    ) -> None:
        self._folder, self._classes, self._views, self._embeddings = folder, classes, views, embeddings
        self._model_guesses: dict[int, Guess] = {}  # under the classes' present names
        self._rng = np.random.default_rng(seed)
        self._rows: dict[int, int] = {}  # This maps a card's serial number to its row in the arrays.
        self._features = np.zeros((0, 1), np.float32)
        self._is_embedded, self._answers_by_class = False, Counter[str]()
        self._learnt_from: object = None
        self._verdicts: dict[int, bool] = {}  # This records, for each answered card, whether its guess was right.
        self._changed_shares = deque[float](maxlen=RECENT_ANSWERS)
        self._labels, self._answers = np.zeros(0, object), 0

    def guess(self, card: Card) -> Guess | None:
        """Returns the guessed class of a card, if there is one.

        The guesses of --model stand until the learner does better on the answers. An answered card only gets those,
        since the learner knows the answer.
        """
        self._learn()
        of_model = self._model_guesses.get(card.serial)
        if card.is_answered or self._is_of_an_unlearnt_class(card) or card.serial not in self._rows:
            return of_model
        if not self._is_learner_in_use:
            return of_model
        row = self._rows[card.serial]
        return Guess(self._labels[row], float(min(max(self._learner.scores[row].max(), 0), 1)))

    def question(self, cards: Sequence[Card]) -> Card | None:
        """Returns the card whose answer would teach the learner the most."""
        self._learn()
        cards = list(filter(self._is_of_an_unlearnt_class, cards)) or cards
        if not (by_row := {self._rows[card.serial]: card for card in cards if card.serial in self._rows}):
            return None
        return by_row[self._learner.question(np.array(list(by_row)), self._rng)]

    def note_answers(self, guesses: Iterable[tuple[Card, Guess | None]]) -> None:
        """Records whether the guesses were right. Takes newly answered cards, each with its guess before the answer."""
        self._verdicts |= {card.serial: guess.label == card.label for card, guess in guesses if guess}

    def progress(self) -> dict[str, Any]:
        self._learn()
        cards, embeddings = self._folder.cards.values(), self._embeddings
        answered = {card.serial for card in cards if card.is_answered}
        recent = [is_right for serial, is_right in self._verdicts.items() if serial in answered][-RECENT_ANSWERS:]
        shares = self._changed_shares
        return {
            "answers": len(answered),
            "recent": len(recent),
            "right": sum(recent),
            "changed": float(np.mean(shares)) if len(shares) == RECENT_ANSWERS else None,
            "tracks": len(cards),
            "embedded": sum(card.serial in embeddings.vectors for card in cards) if embeddings else None,
            "problem": embeddings and embeddings.problem,
        }

    @property
    def _is_learner_in_use(self) -> bool:
        return self._learner.can_guess and (self._learner.beats_prior or not self._model_guesses)

    def _is_of_an_unlearnt_class(self, card: Card) -> bool:
        """Returns whether the card is a guess in a class that has too few answers.

        The learner makes no guess for such a card. Otherwise it would assign all the cards that a teacher put in that
        class to other classes.
        """
        return card.is_guess and self._answers_by_class[card.label] < MIN_CLASS_ANSWERS

    def _learn(self) -> None:
        embedded = self._embeddings and (len(self._embeddings.vectors), self._embeddings.problem)
        state = self._folder.version, self._classes.of_model, embedded
        if state == self._learnt_from:
            return
        self._views.update()
        self._model_guesses = {
            serial: Guess(label, score)
            for serial, (own, score) in self._views.model_guesses.items()
            if (label := self._classes.of_model[own]) != UNSORTED
        }
        self._learnt_from, has_new_rows = state, self._gather_features()
        cards = [card for card in self._folder.cards.values() if card.serial in self._rows]
        answers = [card for card in cards if card.is_answered]
        self._answers_by_class = Counter(card.label for card in answers)
        guesses = {self._rows[serial]: own for serial, own in self._model_guesses.items() if serial in self._rows}
        names = sorted({card.label for card in answers} | {guess.label for guess in guesses.values()})
        columns, prior = {name: at for at, name in enumerate(names)}, np.zeros((len(self._rows), len(names)), "float32")
        for row, (label, score) in guesses.items():
            prior[row, columns[label]] = score
        rows = np.array([self._rows[card.serial] for card in answers], int)
        self._learner = Learner(self._features, rows, np.array([columns[card.label] for card in answers], int), prior)
        if self._is_learner_in_use:
            before, self._labels = self._labels, np.array(names, object)[self._learner.scores.argmax(axis=1)]
            if not has_new_rows and len(before) == len(self._labels) and len(answers) > self._answers:
                self._changed_shares.append(float(np.mean(before != self._labels)))
        self._answers = len(answers)

    def _gather_features(self) -> bool:
        """Rebuilds the feature matrix if the cards or the kind of features have changed, and returns whether it did."""
        serials, embeddings = [card.serial for card in self._folder.cards.values()], self._embeddings
        embedded = (
            [one for one in serials if one in embeddings.vectors] if embeddings and not embeddings.problem else []
        )
        is_embedded = bool(embedded) and len(embedded) >= min(0.9 * len(serials), MIN_EMBEDDED)
        vectors = embeddings.vectors if embeddings and is_embedded else self._views.features
        serials = embedded if is_embedded else serials
        if is_embedded == self._is_embedded and self._rows.keys() == set(serials):
            return False
        self._rows, self._is_embedded = {serial: row for row, serial in enumerate(serials)}, is_embedded
        self._features = _centred_units(np.array([vectors[serial] for serial in serials], np.float32, ndmin=2))
        return True


def _centred_units(features: Array) -> Array:
    features -= features.mean(axis=0)
    features /= np.sqrt(np.einsum("ij,ij->i", features, features))[:, None] + 1e-6
    return features
