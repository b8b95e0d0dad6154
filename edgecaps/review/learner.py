"""Active learning: guessing every track's class from a few answers, and choosing the track to ask about next.

Features are centred unit vectors, [tracks, dimensions].
"""

import numpy as np

from edgecaps_runtime.types import Array

RIDGE, INTERCEPT = 0.2, 10.0  # INTERCEPT is the prior variance of each class's intercept.
MAX_ANSWERS, MAX_COMPARED = 600, 1000  # These limits keep the choice of a question fast in a large folder.
MIN_GAIN = 3  # To beat the prior takes this many more answers right, and two classes with this many answers.
CANDIDATES, UNCERTAINTY_SCALE = 30, 0.3
# One question in this many is about an unusual track, which may belong to a class that has no answer yet.
EXPLORE_EVERY = 10
# One question in this many is about the track that most likely belongs to a class with few answers.
RARE_EVERY = 5


class Learner:
    """A ridge regression from the `answered` rows to their `classes`.

    It learns a correction to the `prior` scores, which are [tracks, classes].
    """

    def __init__(self, features: Array, answered: Array, classes: Array, prior: Array) -> None:
        self._turn, self._counts = len(answered), np.bincount(classes, minlength=prior.shape[1])
        used = _balanced(classes)
        self._features, self._known = features, features[answered[used]]
        targets = (classes[used, None] == np.arange(prior.shape[1])) - prior[answered[used]]
        # People correct a model where it is wrong, so their answers do not show how common each class is.
        intercept = 0.0 if prior.any() else INTERCEPT
        inverse = np.linalg.inv(self._known @ self._known.T + intercept + RIDGE * np.eye(len(used)))
        weights = inverse @ targets
        self.scores: Array = (
            prior + features @ (self._known.T @ weights).astype(np.float32) + intercept * weights.sum(axis=0)
        )
        # Each answer's scores as they would be without that answer.
        left_out = prior[answered[used]] + targets - weights / np.diag(inverse)[:, None]
        gain = _count_right(left_out, classes[used]) - _count_right(prior[answered[used]], classes[used])
        self.beats_prior = gain >= MIN_GAIN and int(np.count_nonzero(self._counts >= MIN_GAIN)) > 1
        self.can_guess = prior.shape[1] > 1

    def question(self, open_rows: Array, rng: np.random.Generator) -> int:
        """Returns the row among `open_rows` to ask about next.

        Among the least certain tracks, this picks the one that is most similar to other uncertain tracks, because its
        answer removes the most uncertainty. The single least certain track is often a track that nobody can identify.
        """
        features, compared, turn = self._features, rng.permutation(open_rows)[:MAX_COMPARED], self._turn
        if not turn and not self.can_guess:
            return int(compared[0])
        if turn % RARE_EVERY == RARE_EVERY // 2 and self._counts.min() < self._counts.mean() / 2:
            rarest = rng.choice(np.flatnonzero(self._counts == self._counts.min()))
            return int(open_rows[self.scores[open_rows, rarest].argmax()])
        covered = (features[compared] @ self._known.T).max(axis=1, initial=-1)
        if turn % EXPLORE_EVERY == EXPLORE_EVERY - 1:
            return int(compared[covered.argmin()])
        candidates, doubt = compared[: 5 * CANDIDATES], np.ones(len(compared))
        if self.can_guess:
            margins = np.diff(np.partition(self.scores, -2, axis=1)[:, -2:])[:, 0]
            candidates = open_rows[np.argsort(margins[open_rows])[:CANDIDATES]]
            doubt = np.exp(-margins[compared] / UNCERTAINTY_SCALE)
        gains = (features[candidates] @ features[compared].T - covered).clip(0) @ doubt
        return int(candidates[gains.argmax()])


def _count_right(scores: Array, classes: Array) -> int:
    return int(np.count_nonzero(scores.argmax(axis=1) == classes)) if len(classes) else 0


def _balanced(classes: Array) -> Array:
    """Returns the indices of at most MAX_ANSWERS answers, balanced across the classes as far as possible."""
    order = np.argsort(classes, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(ranks, kind="stable")[:MAX_ANSWERS]]
