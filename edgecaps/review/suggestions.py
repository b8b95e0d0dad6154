"""The guessed classes of a folder's tracks, which are updated as the user answers."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from edgecaps.review.cards import Card
from edgecaps.review.classes import Classes
from edgecaps.review.embeddings import Embeddings
from edgecaps.review.features import CardFeatures, Guess
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.learner import Learner
from edgecaps_runtime.imaging.crop_files import UNSORTED
from edgecaps_runtime.types import Array

MIN_EMBEDDED = 300  # Once this many tracks are embedded, the embeddings are used without waiting for the rest.
RECENT_ANSWERS = 10
MIN_CLASS_ANSWERS = 3


class Suggestions:
    def __init__(
        self,
        folder: ReviewFolder,
        classes: Classes,
        features: CardFeatures,
        embeddings: Embeddings | None,
        seed: int | None,
    ) -> None:
        self._folder = folder
        self._classes = classes
        self._features = features
        self._embeddings = embeddings
        self._rng = np.random.default_rng(seed)
        self._model_guesses: dict[int, Guess] = {}  # under the classes' present names
        self._rows: dict[int, int] = {}  # each card's row in the arrays, by its serial number
        self._vectors = np.zeros((0, 1), np.float32)
        self._labels = np.zeros(0, object)
        self._is_embedded = False
        self._answers_by_class: Counter[str] = Counter()
        self._learnt_from: object = None
        self._was_right: dict[int, bool] = {}  # for each answered card that had a guess
        self._changed_shares = deque[float](maxlen=RECENT_ANSWERS)

    def guess(self, card: Card) -> Guess | None:
        """The guesses of --model stand until the learner does better on the answers.

        An answered card only gets those, since the learner knows the answer.
        """
        self._learn()
        row = self._rows.get(card.serial)
        if row is None or card.is_answered or self._is_of_an_unlearnt_class(card) or not self._is_learner_in_use:
            return self._model_guesses.get(card.serial)
        return Guess(self._labels[row], float(min(max(self._learner.scores[row].max(), 0), 1)))

    def question(self, cards: Sequence[Card]) -> Card | None:
        """Returns the card whose answer would teach the learner the most."""
        self._learn()
        cards = list(filter(self._is_of_an_unlearnt_class, cards)) or cards
        by_row = {self._rows[card.serial]: card for card in cards if card.serial in self._rows}
        if not by_row:
            return None
        return by_row[self._learner.question(np.array(list(by_row)), self._rng)]

    def note_answers(self, guesses: Iterable[tuple[Card, Guess | None]]) -> None:
        """Takes newly answered cards, each with its guess before the answer."""
        self._was_right |= {card.serial: guess.label == card.label for card, guess in guesses if guess}

    def progress(self) -> dict[str, Any]:
        self._learn()
        cards = self._folder.cards.values()
        embeddings = self._embeddings
        answered = {card.serial for card in cards if card.is_answered}
        recent = [is_right for serial, is_right in self._was_right.items() if serial in answered][-RECENT_ANSWERS:]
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
        """The learner leaves such a card alone, or it would move all that a teacher put in that class to others."""
        return card.is_guess and self._answers_by_class[card.label] < MIN_CLASS_ANSWERS

    def _learn(self) -> None:
        embedded = self._embeddings and (len(self._embeddings.vectors), self._embeddings.problem)
        state = self._folder.version, self._classes.of_model, embedded
        if state == self._learnt_from:
            return
        self._features.update()
        self._model_guesses = {
            serial: Guess(self._classes.of_model[label], score)
            for serial, (label, score) in self._features.model_guesses.items()
            if self._classes.of_model[label] != UNSORTED
        }
        has_new_rows = self._gather_vectors()
        self._learnt_from = state
        answers = [card for card in self._folder.cards.values() if card.is_answered and card.serial in self._rows]
        has_new_answers = len(answers) > self._answers_by_class.total()
        self._answers_by_class = Counter(card.label for card in answers)
        self._learner, names = self._fit(answers)
        if self._is_learner_in_use:
            labels = np.array(names, object)[self._learner.scores.argmax(axis=1)]
            if has_new_answers and not has_new_rows and len(labels) == len(self._labels):
                self._changed_shares.append(float(np.mean(labels != self._labels)))
            self._labels = labels

    def _fit(self, answers: Sequence[Card]) -> tuple[Learner, list[str]]:
        """Returns a learner whose prior is the model's guesses, and the class of each of its columns."""
        guesses = {self._rows[serial]: guess for serial, guess in self._model_guesses.items() if serial in self._rows}
        names = sorted({card.label for card in answers} | {guess.label for guess in guesses.values()})
        columns = {name: column for column, name in enumerate(names)}
        prior = np.zeros((len(self._rows), len(names)), np.float32)
        for row, (label, score) in guesses.items():
            prior[row, columns[label]] = score
        rows = np.array([self._rows[card.serial] for card in answers], int)
        classes = np.array([columns[card.label] for card in answers], int)
        return Learner(self._vectors, rows, classes, prior), names

    def _gather_vectors(self) -> bool:
        """Rebuilds the feature matrix if the cards or the kind of features have changed, and returns whether it did."""
        serials = [card.serial for card in self._folder.cards.values()]
        vectors = self._embeddings.vectors if self._embeddings and not self._embeddings.problem else {}
        embedded = [serial for serial in serials if serial in vectors]
        is_embedded = bool(embedded) and len(embedded) >= min(0.9 * len(serials), MIN_EMBEDDED)
        if is_embedded:
            serials = embedded
        else:
            vectors = self._features.vectors
        if is_embedded == self._is_embedded and self._rows.keys() == set(serials):
            return False
        self._is_embedded = is_embedded
        self._rows = {serial: row for row, serial in enumerate(serials)}
        self._vectors = _centred_units(np.array([vectors[serial] for serial in serials], np.float32, ndmin=2))
        return True


def _centred_units(features: Array) -> Array:
    features -= features.mean(axis=0)
    features /= np.sqrt(np.einsum("ij,ij->i", features, features))[:, None] + 1e-6
    return features
