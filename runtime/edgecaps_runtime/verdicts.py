"""One steady answer from a track's many readings."""

from collections import deque

from edgecaps_runtime.arrays import Array

READINGS = 12  # few enough that an early mistake is outgrown and a meter's new digit shows
SETTLED_AFTER = 3  # readings in a row that agree with the verdict
SETTLED_INTERVAL = 5  # frames between the readings of a settled track


class Verdict:
    """The mean of the latest scores."""

    def __init__(self) -> None:
        self.best: int | None = None
        self.score = 0.0
        self.crop: Array | None = None  # what the model last saw
        self._readings: deque[Array] = deque()
        self._total: Array | None = None
        self._agreeing = self._waited = 0

    def wants_reading(self) -> bool:
        """Ask once a frame. A settled track is read less often, until a reading disagrees."""
        self._waited += 1
        return self._agreeing < SETTLED_AFTER or self._waited >= SETTLED_INTERVAL

    def add(self, scores: Array) -> None:
        scores = scores.astype(float)  # a float32 running sum would drift over a month
        self._readings.append(scores)
        total = scores if self._total is None else self._total + scores
        if len(self._readings) > READINGS:
            total = total - self._readings.popleft()
        self._total, self.best = total, int(total.argmax())
        self.score = float(total[self.best]) / len(self._readings)
        self._agreeing = self._agreeing + 1 if scores.argmax() == self.best else 0
        self._waited = 0
