"""Smoothing of a track's many classifications into one steady label."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgecaps_runtime.types import Array

# Scores are averaged over this many seconds. Video compression makes a single crop noisy, and the crops from
# neighbouring frames have the same compression artefacts.
WINDOW = 2.0
TRAVELLING_WINDOW = 10.0  # This replaces WINDOW for an object that has travelled, whose class cannot change.
REAPPEARED_WINDOW = 0.3
# A label is "settled" after SETTLED_AFTER consecutive classifications that agree with it and score at least this. Until
# then the label is "unsure", and the track is classified more often, for up to ENOUGH classifications.
MIN_SETTLING_SCORE = 0.8
SETTLED_AFTER = 2
ENOUGH = 6  # After this many classifications, further classifications seldom change an unsure label.
SETTLED_INTERVAL, UNSURE_INTERVAL = 0.25, 0.125  # seconds between classifications
TRAVELLING_INTERVAL = 0.5  # This replaces SETTLED_INTERVAL for an object that has travelled, whose class cannot change.
MIN_WEIGHT = 1 / 30
CONTRADICTION_RATIO = 0.75
CHANGE_AFTER = 5  # Older scores are dropped after this many consecutive classifications contradict the label.


class ScoreSmoother:
    """A moving average of a track's class scores.

    Each classification is weighted by the time since the previous classification.
    """

    def __init__(self) -> None:
        self.best: int | None = None
        self.score = 0.0
        self.latest: tuple[int, float] | None = None  # This is the class and the score of the latest classification.
        self.crop: Array | None = None  # This is the latest crop that the model classified.
        # The class of a still object, such as a meter's digit, may change. An object that has travelled keeps its
        # class, although its crops vary.
        self.may_change = True
        # Each entry holds a classification's scores multiplied by its weight in seconds, and that weight.
        self._history: deque[tuple[Array, float]] = deque()
        self._total: Array | float = 0.0
        self._seconds = self._last_time = 0.0
        self._agreeing = self._contradicting = 0
        self._rival = -1

    def is_due(self, time: float) -> bool:
        if self.best is None or self._contradicting:
            return True
        settled = SETTLED_INTERVAL if self.may_change else TRAVELLING_INTERVAL
        interval = settled if self._agreeing >= SETTLED_AFTER or len(self._history) >= ENOUGH else UNSURE_INTERVAL
        # Classifications are due at whole multiples of the interval, so that the crops of many tracks share a batch.
        return time // interval > self._last_time // interval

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
        self._agreeing = self._agreeing + 1 if likeliest == self.best and scores[likeliest] >= MIN_SETTLING_SCORE else 0
        if likeliest == self.best:
            self._contradicting = 0

    def forget_most(self) -> None:
        """Keeps only the latest scores, because a track that reappears after an occlusion may follow another object."""
        self._forget(REAPPEARED_WINDOW)
        self._agreeing = 0

    def _is_contradicted_by(self, scores: Array) -> bool:
        """Tells whether the new `scores` contradict the label.

        They do if two conditions hold. The highest new score is over CONTRADICTION_RATIO times `self.score`, which is
        the label's smoothed score. And the new score of the label's class is under CONTRADICTION_RATIO times the lower
        of those two scores.
        """
        highest = float(scores.max())
        is_strong = self.best is not None and highest > CONTRADICTION_RATIO * self.score
        return is_strong and bool(scores[self.best] < CONTRADICTION_RATIO * min(highest, self.score))

    def _remember(self, scores: Array, seconds: float) -> Array:
        # The scores are widened to float64, because a float32 running sum would accumulate rounding errors in a track
        # that lasts a month.
        weighted = scores.astype(float) * seconds
        self._history.append((weighted, seconds))
        self._total, self._seconds = weighted + self._total, self._seconds + seconds
        # Once the class has changed, the scores from before the change no longer apply.
        has_changed = self._contradicting >= CHANGE_AFTER
        window = WINDOW if self.may_change else TRAVELLING_WINDOW
        self._forget(0 if has_changed else window, keep=CHANGE_AFTER if has_changed else 1)
        return np.asarray(self._total)

    def _forget(self, window: float, keep: int = 1) -> None:
        while self._seconds > window and len(self._history) > keep:
            weighted, seconds = self._history.popleft()
            self._total, self._seconds = self._total - weighted, self._seconds - seconds


@dataclass(frozen=True)
class LabelPolicy:
    """The rules that turn smoothed scores into a label."""

    classes: Sequence[str] = ()
    threshold: float = 0.0
    ignored: frozenset[str] = frozenset()

    def label(self, smoother: ScoreSmoother) -> str | None:
        return self.classes[smoother.best] if smoother.best is not None and smoother.score >= self.threshold else None

    def ignores(self, smoother: ScoreSmoother) -> bool:
        return smoother.best is not None and self.classes[smoother.best] in self.ignored
