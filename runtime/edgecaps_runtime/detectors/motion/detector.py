"""What differs from the background of a fixed camera."""

import math
from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion.mosaic import Mosaic
from edgecaps_runtime.detectors.motion.regions import CELL_HEIGHT, changed_regions
from edgecaps_runtime.detectors.motion.scene import Scene
from edgecaps_runtime.detectors.motion.stabilizer import Stabilizer
from edgecaps_runtime.imaging.boxes import areas
from edgecaps_runtime.imaging.cropping import MIN_SIDE
from edgecaps_runtime.tracking.track import Track
from edgecaps_runtime.tracking.tracker import BoxTraits
from edgecaps_runtime.types import WEAK_SCORE, Array, Detections

# Shares of the picture that have changed, beyond the known objects:
SUSPICIOUS = 0.02  # look for a change of light, and for motion of the camera
CUT, CUT_STILL = 0.12, 0.2  # if no more than this share of it still moves, the view is a new one
STORM, STORM_TIME = 0.6, 0.15  # nothing can be found in it; after so many seconds the view is a new one

NEWCOMERS = 3  # tentative tracks at once, which are suspicious too
CHECK_INTERVAL = 0.25  # seconds between looks at the light, while nothing is suspicious
ABSORB_AFTER, ABSORB_STOPPED_AFTER = 3.0, 20.0  # seconds at rest: for what only appeared, and for what came there
TRUSTED, TRUSTED_MISSES, KNOWN_AFTER = 0.45, 3, 0.3  # a confidence, frames, and seconds


class MotionDetector:
    traits = BoxTraits(evidence=1.5, jitters=True, blobs=True, rim=0.7)

    def __init__(self, sensitivity: float = 0.5, on_pan: Callable[[], None] | None = None) -> None:
        """`on_pan` is called once, when the camera turns out not to be fixed."""
        self._strictness, self._on_pan = 4 ** (0.5 - sensitivity), on_pan
        self._scene: Scene | None = None
        self._stabilizer = Stabilizer()
        self._checked_at = self._calm_at = -math.inf

    def __call__(self, image: Array, time: float, tracks: Sequence[Track]) -> Detections:
        scene, stabilizer = self._scene, self._stabilizer
        if scene is None or scene.background.image.shape != image.shape or min(image.shape[:2]) < CELL_HEIGHT:
            return self._start_afresh(image, time)
        # Clutter that was trusted too soon would shield itself from being learnt, and stay for ever.
        trusted = [
            track for track in tracks if track.id and track.misses <= TRUSTED_MISSES and track.confidence > TRUSTED
        ]
        known = _boxes(track for track in trusted if track.has_travelled or time - track.began > KNOWN_AFTER)
        aligned, changed = self._compare(scene, image, time, known, sum(not track.id for track in tracks))
        unexplained = _unexplained(changed, known, image)
        if self._is_new_view(scene, aligned, time, unexplained):
            return self._start_afresh(image, time)
        if unexplained >= STORM:
            return Detections.of([])

        offset = np.concatenate([stabilizer.offset, stabilizer.offset]).astype(float)
        moving = _boxes(track for track in trusted if track.has_travelled) - offset
        regions = changed_regions(changed, image)
        found = scene.inspect(aligned, time, Mosaic(regions), moving) if len(regions) else Detections.of([])
        for track in tracks:
            if time - track.last_moved > (ABSORB_STOPPED_AFTER if track.has_travelled else ABSORB_AFTER):
                scene.background.absorb(aligned, (track.box - offset).tolist(), 1.0)
        scene.learn(aligned, time, known - offset)

        boxes = found.boxes + offset
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + MIN_SIDE)
        highest = 0.8 * WEAK_SCORE if stabilizer.is_turned(image) else 1  # no track begins during a pan
        return Detections(boxes, np.minimum(found.scores, highest))

    def _start_afresh(self, image: Array, time: float) -> Detections:
        self._scene, self._calm_at = Scene(image, time, self._strictness), time
        self._stabilizer.start_afresh()
        return Detections.of([])

    def _compare(self, scene: Scene, image: Array, time: float, known: Array, newcomers: int) -> tuple[Array, Array]:
        """The aligned frame and its changed cells, once the light and the camera's motion have been followed."""
        background, stabilizer = scene.background, self._stabilizer

        def look() -> tuple[Array, Array, bool]:
            aligned = stabilizer.aligned(image, background.image)
            changed = scene.changed_cells(aligned)
            return aligned, changed, _unexplained(changed, known, image) > SUSPICIOUS

        aligned, changed, is_suspicious = look()
        if is_suspicious or time - self._checked_at > CHECK_INTERVAL:
            self._checked_at = time
            if background.follow_exposure(aligned, time, known):
                aligned, changed, is_suspicious = look()
        may_have_moved = is_suspicious or newcomers >= NEWCOMERS or stabilizer.is_moving(time)
        if may_have_moved and stabilizer.follow(image, background.image, scene.lowest_threshold, time):
            aligned, changed, _ = look()
            if self._on_pan and stabilizer.has_panned(image):
                self._on_pan()
                self._on_pan = None
        return aligned, changed

    def _is_new_view(self, scene: Scene, aligned: Array, time: float, unexplained: float) -> bool:
        if unexplained < STORM:
            self._calm_at = time
        if time - self._calm_at > STORM_TIME:
            return True
        if self._stabilizer.is_turned(aligned) and not self._stabilizer.is_moving(time):
            return True
        return unexplained > CUT and _share(scene.changed_cells(aligned, recently=True)) < CUT_STILL * unexplained


def _boxes(tracks: Iterable[Track]) -> Array:
    return np.array([track.box for track in tracks]).reshape(-1, 4)


def _share(mask: Array) -> float:
    return cv2.countNonZero(mask) / mask.size


def _unexplained(changed: Array, known: Array, image: Array) -> float:
    return _share(changed) - float(areas(known).sum() / (image.shape[0] * image.shape[1]))
