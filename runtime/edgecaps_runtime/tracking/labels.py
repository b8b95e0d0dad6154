"""A track's one label: the class with the highest mean score over its classifications."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgecaps_runtime.types import Array

# An object that has travelled keeps its class, so all its scores count. A still one, such as a meter's digit, may
# change. Only its last WINDOW seconds count, or only the last CHANGE_AFTER classifications if they all contradict it.
WINDOW = 2.0
CHANGE_AFTER = 5
CONTRADICTION_RATIO = 0.75
# Seconds between classifications. Neighbouring frames have the same compression artefacts, and so add little.
UNSURE_INTERVAL, STILL_INTERVAL, TRAVELLING_INTERVAL = 0.125, 0.25, 0.5
SURE_SCORE = 0.8  # A label is unsure until two classifications have this mean score, or there are ENOUGH.
ENOUGH = 6
MIN_WEIGHT = 1 / 30  # seconds


class Votes:
    def __init__(self) -> None:
        self.best: int | None = None
        self.score = 0.0
        self.latest: tuple[int, float] | None = None  # the class and the score of the latest classification
        self.has_travelled = False
        self.is_final = False  # Its counts can no longer move to another label.
        self._votes = np.zeros(0)  # [N, classes + 1], newest first: scores times seconds, and then those seconds
        self._count = 0
        self._contradictions = 0  # in a row, and all for the same class
        self._last_time = 0.0

    def is_due(self, time: float) -> bool:
        interval = TRAVELLING_INTERVAL if self.has_travelled else STILL_INTERVAL
        needed = 2 if self.score >= SURE_SCORE else ENOUGH
        if self._count < needed:
            interval = UNSURE_INTERVAL
        # Classifications are due at whole multiples of the interval, so that the crops of many tracks share a batch.
        return not self._count or self._contradictions > 0 or time // interval > self._last_time // interval

    def add(self, scores: Array, time: float) -> None:
        likeliest = int(scores.argmax())
        waited = time - self._last_time if self._count else 0.0
        streak = self._contradictions if self.latest and self.latest[0] == likeliest else 0
        self._contradictions = streak + 1 if self._is_contradicted_by(scores) else 0
        self.latest = likeliest, float(scores[likeliest])
        self._last_time = time
        if self.is_final and self.has_travelled:
            return

        vote = np.append(scores, 1.0) * min(max(waited, MIN_WEIGHT), TRAVELLING_INTERVAL)
        votes = np.append(vote, self._votes).reshape(-1, len(vote))
        if self.has_travelled:
            self._votes = votes.sum(axis=0, keepdims=True)
        elif self._contradictions >= CHANGE_AFTER:
            self._votes = votes[:CHANGE_AFTER]
        else:
            self._votes = votes[votes[:, -1].cumsum() <= WINDOW]
        total = self._votes.sum(axis=0)
        self.best = int(total[:-1].argmax())
        self.score = float(total[self.best] / total[-1])
        self._count += 1
        if likeliest == self.best:
            self._contradictions = 0

    def _is_contradicted_by(self, scores: Array) -> bool:
        """Scores contradict the label if they are nearly as sure of another class, and clearly lower for its own."""
        highest = float(scores.max())
        is_sure = self.best is not None and not self.has_travelled and highest > CONTRADICTION_RATIO * self.score
        return is_sure and bool(scores[self.best] < CONTRADICTION_RATIO * min(highest, self.score))


@dataclass(frozen=True)
class LabelPolicy:
    classes: Sequence[str] = ()
    threshold: float = 0.0
    ignored: frozenset[str] = frozenset()

    def label(self, votes: Votes) -> str | None:
        return self.classes[votes.best] if votes.best is not None and votes.score >= self.threshold else None

    def ignores(self, votes: Votes) -> bool:
        return votes.best is not None and self.classes[votes.best] in self.ignored
