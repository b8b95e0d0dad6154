"""Estimation of camera motion from sparse optical flow, as in BoT-SORT (Aharon et al., 2022)."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgecaps_runtime.types import Array


@dataclass(frozen=True)
class FlowRules:
    side: int = 320  # Pictures are shrunk to this many pixels on their longer side.
    corners: int = 60
    # Corners must be at least this share of the longer side apart. A few objects on a plain background then yield fewer
    # than `min_corners` corners in all, so their common motion is not mistaken for camera motion.
    spacing: float = 0.05
    min_corners: int = 8
    quality: float = 0.003  # A corner needs at least this share of the strongest corner's response.
    # A corner has changed if a pixel at or beside it differs from the reference picture by more than this many grey
    # levels.
    changed: int = 10
    min_inliers: float = 0.5  # At least this share of the corners must be RANSAC inliers.
    still: float = 0.3  # A median flow of less than this many pixels, in the shrunk picture, is noise.


RULES = FlowRules()


class CameraMotion:
    """An estimator of camera motion relative to one reference picture.

    `objects` are boxes in the reference picture. No corners are taken from these boxes, so that the objects' motion is
    ignored.
    """

    def __init__(self, reference: Array, objects: Array) -> None:
        height, width = reference.shape[:2]
        self._scale = min(RULES.side / max(height, width), 1)
        self._size = max(round(width * self._scale), 1), max(round(height * self._scale), 1)
        self._reference = self._shrunk(reference)
        ground = np.full_like(self._reference, 255)
        for x1, y1, x2, y2 in np.maximum(objects * self._scale + (-3, -3, 4, 4), 0).astype(int).tolist():
            ground[y1:y2, x1:x2] = 0
        spacing = RULES.spacing * max(self._size)
        corners = cv2.goodFeaturesToTrack(self._reference, RULES.corners, RULES.quality, spacing, mask=ground)
        self._corners = np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)
        around = self._corners[:, None] + np.mgrid[-1:2, -1:2].reshape(2, -1).T
        x, y = ((around + 0.5) / self._scale).astype(int).clip(0, (width - 1, height - 1)).T
        self._probes = y * width + x

    def changed_share(self, change: Array) -> float:
        """Returns the share of the corners that have changed, given a frame's difference [H, W] from the reference."""
        changed = np.count_nonzero(change.take(self._probes).max(axis=0) > RULES.changed)
        return changed / max(len(self._corners), RULES.min_corners)

    def to(self, image: Array) -> Array | None:
        """Returns the 2x3 similarity transform from the reference to the frame, or None if the camera seems still."""
        if len(corners := self._corners) < RULES.min_corners:
            return None
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            self._reference, self._shrunk(image), corners, corners.copy(), winSize=(11, 11)
        )
        starts, ends = corners[found.ravel() > 0], moved[found.ravel() > 0]
        if len(starts) < RULES.min_corners or np.median(np.abs(ends - starts).max(axis=1)) < RULES.still:
            return None
        transform, inliers = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=1.5)
        if transform is None or inliers.sum() < RULES.min_inliers * len(corners):
            return None
        return np.asarray(transform / (1, 1, self._scale))

    def _shrunk(self, image: Array) -> Array:
        return cv2.cvtColor(cv2.resize(image, self._size), cv2.COLOR_BGR2GRAY)
