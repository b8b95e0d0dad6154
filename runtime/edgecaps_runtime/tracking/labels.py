"""One steady answer from a track's many readings."""

from collections import deque

from edgecaps_runtime.types import Array

WINDOW = 60  # frames. One reading of a compressed object is noisy, and its neighbours share its errors
SURE = 0.8  # the score from which a reading that agrees with the verdict counts towards settling it
SETTLED_AFTER = 2
SETTLED_INTERVAL, UNSURE_INTERVAL = 8, 3  # frames between readings
CLEARLY = 0.75
CHANGE_AFTER = 5  # readings in a row that flatly contradict the verdict


class ScoreSmoother:
    """The mean of the latest scores, each weighted by the frames that it stands for."""

    def __init__(self) -> None:
        self.best: int | None = None
        self.score = 0.0
        self.crop: Array | None = None  # what the model last saw
        self._readings: deque[tuple[Array, int]] = deque()  # scores times frames, and frames
        self._total: Array | float = 0.0
        self._frames = self._waited = self._agreeing = self._contradicting = 0
        self._rival = -1

    def wants_reading(self) -> bool:
        """Ask once a frame."""
        self._waited += 1
        if self.best is None or self._contradicting:
            return True
        return self._waited >= (SETTLED_INTERVAL if self._agreeing >= SETTLED_AFTER else UNSURE_INTERVAL)

    def add(self, scores: Array) -> None:
        likeliest = int(scores.argmax())
        if not self._is_contradicted_by(scores):
            self._contradicting = 0
        else:
            self._contradicting = self._contradicting + 1 if likeliest == self._rival else 1
        self._rival = likeliest
        total = self._remember(scores, max(self._waited, 1))
        self.best, self._waited = int(total.argmax()), 0
        self.score = float(total[self.best]) / self._frames
        self._agreeing = self._agreeing + 1 if likeliest == self.best and scores[likeliest] >= SURE else 0
        if likeliest == self.best:
            self._contradicting = 0

    def _is_contradicted_by(self, scores: Array) -> bool:
        """Another class scores about as high as the verdict does, and the verdict's class clearly does not."""
        highest = float(scores.max())
        is_strong = self.best is not None and highest > CLEARLY * self.score
        return is_strong and bool(scores[self.best] < CLEARLY * min(highest, self.score))

    def _remember(self, scores: Array, frames: int) -> Array:
        weighted = scores.astype(float) * frames  # a float32 running sum would drift over a month
        self._readings.append((weighted, frames))
        total: Array = weighted + self._total
        self._frames += frames
        has_changed = self._contradicting >= CHANGE_AFTER  # as a meter's digit does: what went before is void
        while self._frames > WINDOW or (has_changed and len(self._readings) > CHANGE_AFTER):
            weighted, frames = self._readings.popleft()
            total, self._frames = total - weighted, self._frames - frames
        self._total = total
        return total
