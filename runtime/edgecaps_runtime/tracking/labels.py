"""One steady label from a track's many classifications."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgecaps_runtime.types import Array

WINDOW = 2.0  # seconds. One crop of a compressed object is noisy, and its neighbours share its errors
TRAVELLING_WINDOW = 10.0  # for what cannot change
DOUBTED_WINDOW = 0.3
SURE = 0.8  # the score from which a classification that agrees with the label counts towards settling it
SETTLED_AFTER = 2
ENOUGH = 6  # After so many classifications, more of them seldom change an unsure label.
SETTLED_INTERVAL, UNSURE_INTERVAL = 0.25, 0.125  # seconds between classifications
TRAVELLING_INTERVAL = 0.5  # once settled, for what cannot change
MIN_WEIGHT = 1 / 30
CLEARLY = 0.75
CHANGE_AFTER = 5  # classifications in a row that flatly contradict the label


class ScoreSmoother:
    """The mean of the latest scores, each weighted by the time that it stands for."""

    def __init__(self) -> None:
        self.best: int | None = None
        self.score = 0.0
        self.latest: tuple[int, float] | None = None  # the last classification's class and score
        self.crop: Array | None = None  # what the model last saw
        self.may_change = True  # as a meter's digit does. What travels keeps its class, and only its crops vary
        self._history: deque[tuple[Array, float]] = deque()  # scores times seconds, and seconds
        self._total: Array | float = 0.0
        self._seconds = self._last_time = 0.0
        self._agreeing = self._contradicting = 0
        self._rival = -1

    def is_due(self, time: float) -> bool:
        if self.best is None or self._contradicting:
            return True
        settled = SETTLED_INTERVAL if self.may_change else TRAVELLING_INTERVAL
        interval = settled if self._agreeing >= SETTLED_AFTER or len(self._history) >= ENOUGH else UNSURE_INTERVAL
        return time // interval > self._last_time // interval  # on common ticks, so that tracks share a batch

    def add(self, scores: Array, time: float) -> None:
        likeliest = int(scores.argmax())
        self.latest = likeliest, float(scores[likeliest])
        if not (self.may_change and self._is_contradicted_by(scores)):
            self._contradicting = 0
        else:
            self._contradicting = self._contradicting + 1 if likeliest == self._rival else 1
        self._rival = likeliest
        waited = 0.0 if self.best is None else time - self._last_time
        total = self._remember(scores, min(max(waited, MIN_WEIGHT), TRAVELLING_INTERVAL))
        self.best, self._last_time = int(total.argmax()), time
        self.score = float(total[self.best]) / self._seconds
        self._agreeing = self._agreeing + 1 if likeliest == self.best and scores[likeliest] >= SURE else 0
        if likeliest == self.best:
            self._contradicting = 0

    def forget_most(self) -> None:
        """Keep only the latest scores: what comes out of hiding may be another object."""
        self._forget(DOUBTED_WINDOW)
        self._agreeing = 0

    def _is_contradicted_by(self, scores: Array) -> bool:
        """Another class scores about as high as the label does, and the label's class clearly does not."""
        highest = float(scores.max())
        is_strong = self.best is not None and highest > CLEARLY * self.score
        return is_strong and bool(scores[self.best] < CLEARLY * min(highest, self.score))

    def _remember(self, scores: Array, seconds: float) -> Array:
        weighted = scores.astype(float) * seconds  # a float32 running sum would drift over a month
        self._history.append((weighted, seconds))
        self._total, self._seconds = weighted + self._total, self._seconds + seconds
        has_changed = self._contradicting >= CHANGE_AFTER  # what went before is void
        window = WINDOW if self.may_change else TRAVELLING_WINDOW
        self._forget(0 if has_changed else window, keep=CHANGE_AFTER if has_changed else 1)
        return np.asarray(self._total)

    def _forget(self, window: float, keep: int = 1) -> None:
        while self._seconds > window and len(self._history) > keep:
            weighted, seconds = self._history.popleft()
            self._total, self._seconds = self._total - weighted, self._seconds - seconds


@dataclass(frozen=True)
class LabelPolicy:
    """From smoothed scores to a label."""

    classes: Sequence[str] = ()
    threshold: float = 0.0
    ignored: frozenset[str] = frozenset()

    def label(self, smoother: ScoreSmoother) -> str | None:
        return self.classes[smoother.best] if smoother.best is not None and smoother.score >= self.threshold else None

    def ignores(self, smoother: ScoreSmoother) -> bool:
        return smoother.best is not None and self.classes[smoother.best] in self.ignored
