"""All that is learnt about one view, and how each frame is held against it."""

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.background import Background
from edgecaps_runtime.detectors.motion.blobs import MotionBlobs
from edgecaps_runtime.detectors.motion.foreground import Comparison, difference
from edgecaps_runtime.detectors.motion.mosaic import Mosaic
from edgecaps_runtime.detectors.motion.regions import CELL_HEIGHT, at_border, coarse_difference
from edgecaps_runtime.detectors.motion.threshold import AdaptiveThreshold
from edgecaps_runtime.imaging.boxes import areas, intersections
from edgecaps_runtime.types import WEAK_SCORE, Array, Detections

MIN_THRESHOLD, THRESHOLD_OVER_NOISE = 10.0, 2.5  # levels, and times the noise
MASK_LEVEL = 0.7  # of a restless pixel's threshold: enough to belong to a blob, though no evidence for it
CLEAR_EDGES, NO_EDGES = 0.45, 0.25  # shares of a blob's outline
LOWEST_SCORE, UNSURE = 0.1, 0.95 * WEAK_SCORE
GHOST_RATE = 0.5
MATCHED_FROM, MOST_MATCHED = 0.4, 10  # template matching is slow, so it is for a few blobs of some contrast
CREEPING = 3  # blobs
COVERED = 0.3  # the share of a blob that must lie under moving objects, for it to be theirs
UNPROVEN_CLUTTER = 0.3  # how much a strong blob counts as clutter while it belongs to no moving object
RECENT = 0.12  # seconds
RESTLESS = 2.5  # clutter is at most so many times its recent change, so that a slow object is none
STRIPE_PIXELS, MOST_STRIPES = 32768, 32  # one stripe of a large picture is learnt a frame, which bounds the cost
WARM_UP_FRAMES = 5


class Scene:
    def __init__(self, image: Array, time: float, strictness: float) -> None:
        self.background, self._strictness = Background(image, time), strictness
        self._threshold = AdaptiveThreshold(image, time, strictness)
        self._time = self._sampled_at = time
        self._frames = 0
        self._last = self._recent = self._sampled = image
        count = min(-(-image.shape[0] * image.shape[1] // STRIPE_PIXELS), MOST_STRIPES)
        self._stripe_height = CELL_HEIGHT * -(-len(image) // (count * CELL_HEIGHT))
        self._learnt_at = dict.fromkeys(range(0, len(image), self._stripe_height), time)

    @property
    def lowest_threshold(self) -> float:
        return min(self._strictness * max(MIN_THRESHOLD, THRESHOLD_OVER_NOISE * self.background.noise), 255)

    def changed_cells(self, image: Array, *, recently: bool = False) -> Array:
        """Against the background or, with `recently`, against the frame of a moment ago."""
        before = self._recent if recently else self.background.image
        return self._threshold.changed_cells(coarse_difference(image, before), self.lowest_threshold)

    def inspect(self, image: Array, time: float, mosaic: Mosaic, objects: Array) -> Detections:
        """The blobs in some regions. Ghosts are taken into the background, and clutter into the thresholds."""
        now, expected = mosaic.gather(image), mosaic.gather(self.background.image)
        compared, recent_change = Comparison(now, expected), difference(now, mosaic.gather(self._recent))
        lowest = np.full(mosaic.shape, self.lowest_threshold, np.uint8)
        levels = cv2.max(self._threshold.levels(mosaic), lowest)
        mask = compared.foreground(cv2.max(cv2.convertScaleAbs(levels, alpha=MASK_LEVEL), lowest))
        blobs = MotionBlobs(mask, compared.change, mosaic, objects)
        boxes, contrast = blobs.boxes, blobs.contrast(compared.excess, levels)
        edges, is_still = blobs.new_edges(now, expected, self.lowest_threshold), blobs.are_still(recent_change)
        is_object = intersections(objects, boxes).sum(axis=0) > COVERED * areas(boxes)
        is_nothing = self._absorb_ghosts(image, boxes, contrast * is_still, edges)
        is_nothing |= blobs.are_rain(lambda: difference(now, mosaic.gather(self._last)), ~is_object)
        scores = contrast * np.minimum(edges / CLEAR_EDGES, 1) * ~is_nothing
        if is_still.any():  # what lies still at the border may only have come into view as the camera crept
            np.minimum(scores, UNSURE, out=scores, where=is_still & at_border(boxes, image))
        found = Detections(boxes, scores)

        excused = np.where(is_object | is_nothing, 255, ~found.is_weak * round(255 * (1 - UNPROVEN_CLUTTER)))
        restless = cv2.min(compared.change, cv2.convertScaleAbs(recent_change, alpha=RESTLESS))
        clutter = cv2.multiply(restless, ~blobs.painted(excused), scale=1 / 255)
        self._threshold.learn(mosaic, clutter, levels, time - self._time, time)
        return found[found.scores > LOWEST_SCORE]

    def learn(self, image: Array, time: float, objects: Array) -> None:
        """Once for each frame, after all else."""
        self._frames += 1
        tops = list(self._learnt_at)
        for top in tops if self._frames <= WARM_UP_FRAMES else [tops[self._frames % len(tops)]]:
            rows, seconds = slice(top, top + self._stripe_height), time - self._learnt_at[top]
            self.background.learn(image, rows, seconds, time, self.lowest_threshold, objects)
            self._threshold.forget(rows, seconds, time)
            self._learnt_at[top] = time
        self._last, self._time = image, time
        if time - self._sampled_at > RECENT / 2:
            self._recent, self._sampled, self._sampled_at = self._sampled, image, time

    def _absorb_ghosts(self, image: Array, boxes: Array, still_contrast: Array, edges: Array) -> Array:
        """Returns which blobs are still, and only a hole that something left or background that has shifted."""
        is_ghost = (still_contrast > LOWEST_SCORE) & (edges < NO_EDGES)
        candidates = np.flatnonzero((still_contrast > MATCHED_FROM) & ~is_ghost)[:MOST_MATCHED]
        shifted = [blob for blob in candidates if self.background.resembles(image, boxes[blob].tolist())]
        # Many have shifted when the camera creeps. One or two may be a slow walker, whom absorbing would keep hidden.
        is_ghost[shifted] = len(shifted) >= CREEPING
        for box in boxes[is_ghost].tolist():
            self.background.absorb(image, box, GHOST_RATE)
        is_ghost[shifted] = True
        return np.asarray(is_ghost)
