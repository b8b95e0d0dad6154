"""Where a fixed camera points, compared with the view that its lines and zones were drawn on."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps_runtime.types import Array

SIZE = 128, 96


class AimRules(NamedTuple):
    # A likeness is the correlation of two pictures' edges, which change little with the light.
    established: float = 0.6  # A view whose usual likeness is lower has too little detail, or moves, and is not judged.
    same: float = 0.75  # of the usual likeness. Under this a shift is looked for, and the view is not learnt from.
    other: float = 0.3  # of the usual likeness
    other_after: float = 5.0  # seconds, since a bus or a flash may fill the picture for a moment
    memory: float = 10.0  # seconds
    max_shift: float = 0.35  # of a side


RULES = AimRules()


class Aim:
    def __init__(self) -> None:
        self.shift = 0.0, 0.0  # how far the picture has moved right and down, as shares of its sides
        self.lost_since: float | None = None  # set while the camera shows another view
        self._view: Array | None = None
        self._offset = self._candidate = 0, 0  # in pixels of SIZE
        self._usual = self._time = self._known_at = 0.0
        self._samples = 0

    def observe(self, sample: Array, time: float) -> None:
        edges, seconds, self._time = _edges(sample), time - self._time, time
        if self._view is None:
            self._view, self._known_at = edges, time
            return
        likeness, is_judged = _likeness(self._view, edges, self._offset), self._usual >= RULES.established
        if is_judged and likeness < RULES.same * self._usual:
            likeness = self._follow(self._view, edges, likeness)
        if not is_judged or likeness >= RULES.other * self._usual:
            self._known_at = time
        self.lost_since = self._known_at if time - self._known_at >= RULES.other_after else None
        if self._known_at == time and self._candidate == self._offset:
            self._learn(self._view, edges, likeness, seconds)

    def _follow(self, view: Array, edges: Array, likeness: float) -> float:
        """Takes a shift that restores the likeness in two samples running, since a camera that shakes comes back."""
        (x, y), _ = cv2.phaseCorrelate(view - view.mean(), edges - edges.mean())
        found, before, self._candidate = (round(x), round(y)), self._candidate, self._offset
        if max(abs(x) / SIZE[0], abs(y) / SIZE[1]) > RULES.max_shift or found == self._offset:
            return likeness
        if (better := _likeness(view, edges, found)) < RULES.same * self._usual:
            return likeness
        self._candidate = found
        if math.dist(found, before) <= 1 and before != self._offset:
            self._offset, self.shift = found, (x / SIZE[0], y / SIZE[1]) if any(found) else (0.0, 0.0)
        return better

    def _learn(self, view: Array, edges: Array, likeness: float, seconds: float) -> None:
        self._samples += 1
        rate = max(min(seconds / RULES.memory, 0.5), 1 / (self._samples + 1))
        known, seen = _common(view, edges, self._offset)
        known += rate * (seen - known)
        # A likeness that falls at once must not become the usual one, or no other view would be told from it.
        if self._usual < RULES.established or likeness >= RULES.same * self._usual:
            self._usual += rate * (likeness - self._usual)


def _edges(sample: Array) -> Array:
    """The square root keeps a few bright lamps from outweighing the rest of the view."""
    grey = cv2.blur(cv2.resize(sample, SIZE, interpolation=cv2.INTER_AREA), (2, 2))
    return np.asarray(cv2.sqrt(cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))))


def _common(view: Array, edges: Array, offset: tuple[int, int]) -> tuple[Array, Array]:
    def part(picture: Array, x: int, y: int) -> Array:
        return picture[max(y, 0) : SIZE[1] + min(y, 0), max(x, 0) : SIZE[0] + min(x, 0)]

    return part(view, -offset[0], -offset[1]), part(edges, *offset)


def _likeness(view: Array, edges: Array, offset: tuple[int, int]) -> float:
    first, second = (part - part.mean() for part in _common(view, edges, offset))
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))
