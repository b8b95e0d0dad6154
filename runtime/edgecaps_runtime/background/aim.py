"""Where a fixed camera points, compared with the view that its lines and zones were drawn on."""

import math

import cv2
import numpy as np

from edgecaps_runtime.types import Array

WIDTH, HEIGHT = 128, 96
# A likeness is the correlation of two pictures' edges, which change little with the light.
MIN_USUAL_LIKENESS = 0.6  # A view under this has too little detail, or moves, and is not judged.
SAME_VIEW = 0.75  # of the usual likeness. Under this a shift is looked for, and the view is not learnt from.
OTHER_VIEW = 0.3  # of the usual likeness
OTHER_VIEW_AFTER = 5.0  # seconds, since a bus or a flash may fill the picture for a moment
MEMORY = 10.0  # seconds
MAX_SHIFT = 0.35  # of a side


class Aim:
    def __init__(self) -> None:
        self.shift = 0.0, 0.0  # how far the picture has moved right and down, as shares of its sides
        self.lost_since: float | None = None  # set while the camera shows another view
        self._view: Array | None = None
        self._offset = self._candidate = 0, 0  # in pixels of the view
        self._usual_likeness = 0.0
        self._time = self._known_at = 0.0
        self._samples = 0

    def observe(self, sample: Array, time: float) -> None:
        edges = _edges(sample)
        seconds = time - self._time
        self._time = time
        if self._view is None:
            self._view = edges
            self._known_at = time
            return
        likeness = _likeness(self._view, edges, self._offset)
        is_judged = self._usual_likeness >= MIN_USUAL_LIKENESS
        if is_judged and likeness < SAME_VIEW * self._usual_likeness:
            likeness = self._follow(self._view, edges, likeness)
        if not is_judged or likeness >= OTHER_VIEW * self._usual_likeness:
            self._known_at = time
        self.lost_since = self._known_at if time - self._known_at >= OTHER_VIEW_AFTER else None
        if self._known_at == time and self._candidate == self._offset:
            self._learn(self._view, edges, likeness, seconds)

    def _follow(self, view: Array, edges: Array, likeness: float) -> float:
        """Takes a shift that restores the likeness in two samples running, since a camera that shakes comes back."""
        (x, y), _ = cv2.phaseCorrelate(view - view.mean(), edges - edges.mean())
        found = round(x), round(y)
        previous = self._candidate
        self._candidate = self._offset
        if max(abs(x) / WIDTH, abs(y) / HEIGHT) > MAX_SHIFT or found == self._offset:
            return likeness
        restored = _likeness(view, edges, found)
        if restored < SAME_VIEW * self._usual_likeness:
            return likeness
        self._candidate = found
        if math.dist(found, previous) <= 1 and previous != self._offset:
            self._offset = found
            self.shift = (x / WIDTH, y / HEIGHT) if any(found) else (0.0, 0.0)
        return restored

    def _learn(self, view: Array, edges: Array, likeness: float, seconds: float) -> None:
        self._samples += 1
        rate = max(min(seconds / MEMORY, 0.5), 1 / (self._samples + 1))
        known, seen = _overlap(view, edges, self._offset)
        known += rate * (seen - known)
        # A likeness that falls at once must not become the usual one, or no other view would be told from it.
        if self._usual_likeness < MIN_USUAL_LIKENESS or likeness >= SAME_VIEW * self._usual_likeness:
            self._usual_likeness += rate * (likeness - self._usual_likeness)


def _edges(sample: Array) -> Array:
    """The square root keeps a few bright lamps from outweighing the rest of the view."""
    grey = cv2.blur(cv2.resize(sample, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), (2, 2))
    return np.asarray(cv2.sqrt(cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))))


def _overlap(view: Array, edges: Array, offset: tuple[int, int]) -> tuple[Array, Array]:
    def part(picture: Array, x: int, y: int) -> Array:
        return picture[max(y, 0) : HEIGHT + min(y, 0), max(x, 0) : WIDTH + min(x, 0)]

    return part(view, -offset[0], -offset[1]), part(edges, *offset)


def _likeness(view: Array, edges: Array, offset: tuple[int, int]) -> float:
    first, second = (part - part.mean() for part in _overlap(view, edges, offset))
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))
