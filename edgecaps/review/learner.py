"""Active learning: guessing every track's class from a few answers, and choosing the track to ask about next."""

import numpy as np

from edgecaps_runtime.types import Array

RIDGE = 0.2
INTERCEPT_VARIANCE = 10.0  # the prior variance of each class's intercept
MAX_ANSWERS, MAX_COMPARED = 600, 1000  # These limits keep the choice of a question fast in a large folder.
MIN_GAIN = 3  # To beat the prior takes this many more answers right, and two classes with this many answers.
CANDIDATES = 30
UNCERTAINTY_SCALE = 0.3
EXPLORE_EVERY = 10  # One question in so many is about an unusual track, whose class may have no answer yet.
RARE_EVERY = 5  # One question in so many is about the likeliest track of a class with few answers.


class Learner:
    """A ridge regression from the `answered` rows to their `classes`, which learns a correction to the `prior` scores.

    `features` are centred unit vectors, [tracks, dimensions]. `prior` is [tracks, classes].
    """

    def __init__(self, features: Array, answered: Array, classes: Array, prior: Array) -> None:
        self._turn = len(answered)
        self._counts = np.bincount(classes, minlength=prior.shape[1])
        used = _balanced(classes)
        answered, classes = answered[used], classes[used]
        self._features = features
        self._known = features[answered]
        targets = (classes[:, None] == np.arange(prior.shape[1])) - prior[answered]
        # People correct a model where it is wrong, so their answers do not show how common each class is.
        intercept = 0.0 if prior.any() else INTERCEPT_VARIANCE
        inverse = np.linalg.inv(self._known @ self._known.T + intercept + RIDGE * np.eye(len(answered)))
        weights = inverse @ targets
        slopes = (self._known.T @ weights).astype(np.float32)
        self.scores: Array = prior + features @ slopes + intercept * weights.sum(axis=0)
        leave_one_out_scores = prior[answered] + targets - weights / np.diag(inverse)[:, None]
        gain = _count_right(leave_one_out_scores, classes) - _count_right(prior[answered], classes)
        self.beats_prior = gain >= MIN_GAIN and int(np.count_nonzero(self._counts >= MIN_GAIN)) > 1
        self.can_guess = prior.shape[1] > 1

    def question(self, open_rows: Array, rng: np.random.Generator) -> int:
        """Returns the row among `open_rows` to ask about next.

        Among the least certain tracks, this picks the one that is most similar to other uncertain tracks, because its
        answer removes the most uncertainty. The single least certain track is often a track that nobody can identify.
        """
        features = self._features
        compared = rng.permutation(open_rows)[:MAX_COMPARED]
        if not self._turn and not self.can_guess:
            return int(compared[0])
        if self._turn % RARE_EVERY == RARE_EVERY // 2 and self._counts.min() < self._counts.mean() / 2:
            rarest = rng.choice(np.flatnonzero(self._counts == self._counts.min()))
            return int(open_rows[self.scores[open_rows, rarest].argmax()])
        covered = (features[compared] @ self._known.T).max(axis=1, initial=-1)
        if self._turn % EXPLORE_EVERY == EXPLORE_EVERY - 1:
            return int(compared[covered.argmin()])
        if self.can_guess:
            margins = np.diff(np.partition(self.scores, -2, axis=1)[:, -2:])[:, 0]
            candidates = open_rows[np.argsort(margins[open_rows])[:CANDIDATES]]
            doubt = np.exp(-margins[compared] / UNCERTAINTY_SCALE)
        else:
            candidates = compared[: 5 * CANDIDATES]
            doubt = np.ones(len(compared))
        gains = (features[candidates] @ features[compared].T - covered).clip(0) @ doubt
        return int(candidates[gains.argmax()])


def _count_right(scores: Array, classes: Array) -> int:
    return int(np.count_nonzero(scores.argmax(axis=1) == classes)) if len(classes) else 0


def _balanced(classes: Array) -> Array:
    """Returns the indices of at most MAX_ANSWERS answers, balanced across the classes as far as possible."""
    order = np.argsort(classes, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(ranks, kind="stable")[:MAX_ANSWERS]]
