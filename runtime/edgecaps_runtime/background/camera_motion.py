"""Estimation of camera motion from sparse optical flow, as in BoT-SORT (Aharon et al., 2022)."""

import cv2
import numpy as np

from edgecaps_runtime.types import Array

MAX_SIDE = 320  # Pictures are shrunk to this many pixels.
MIN_CORNERS, MAX_CORNERS = 8, 60
# Corners lie this share of the longer side apart, so that a few objects on a plain background yield fewer than
# MIN_CORNERS, and their common motion is not taken for the camera's.
MIN_SPACING = 0.05
MIN_QUALITY = 0.003  # of the strongest corner's response
CHANGED = 10  # A corner has changed if a pixel at or beside it differs by more than this many grey levels.
MIN_INLIERS = 0.5  # of the corners, in RANSAC
MIN_FLOW = 0.3  # pixels of the shrunk picture. A smaller median flow is noise.


class CameraMotion:
    """Camera motion relative to a reference picture. The boxes `objects` yield no corners, since objects move."""

    def __init__(self, reference: Array, objects: Array) -> None:
        height, width = reference.shape[:2]
        self._scale = min(MAX_SIDE / max(height, width), 1)
        self._size = max(round(width * self._scale), 1), max(round(height * self._scale), 1)
        self._reference = self._shrunk(reference)
        ground = np.full_like(self._reference, 255)
        for x1, y1, x2, y2 in np.maximum(objects * self._scale + (-3, -3, 4, 4), 0).astype(int).tolist():
            ground[y1:y2, x1:x2] = 0
        spacing = MIN_SPACING * max(self._size)
        corners = cv2.goodFeaturesToTrack(self._reference, MAX_CORNERS, MIN_QUALITY, spacing, mask=ground)
        self._corners = np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)
        around = self._corners[:, None] + np.mgrid[-1:2, -1:2].reshape(2, -1).T
        x, y = ((around + 0.5) / self._scale).astype(int).clip(0, (width - 1, height - 1)).T
        self._probes = y * width + x  # [9, corners], flat indices into a frame

    def changed_share(self, change: Array) -> float:
        """Returns the share of the corners that have changed, given a frame's difference [H, W] from the reference."""
        changed = np.count_nonzero(change.take(self._probes).max(axis=0) > CHANGED)
        return changed / max(len(self._corners), MIN_CORNERS)

    def to(self, image: Array) -> Array | None:
        """Returns the 2x3 similarity transform from the reference to the frame, or None if the camera seems still."""
        corners = self._corners
        if len(corners) < MIN_CORNERS:
            return None
        shrunk = self._shrunk(image)
        moved, status, _ = cv2.calcOpticalFlowPyrLK(self._reference, shrunk, corners, corners.copy(), winSize=(11, 11))
        is_found = status.ravel() > 0
        starts, ends = corners[is_found], moved[is_found]
        if len(starts) < MIN_CORNERS or np.median(np.abs(ends - starts).max(axis=1)) < MIN_FLOW:
            return None
        transform, inliers = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=1.5)
        if transform is None or inliers.sum() < MIN_INLIERS * len(corners):
            return None
        return np.asarray(transform / (1, 1, self._scale))

    def _shrunk(self, image: Array) -> Array:
        return cv2.cvtColor(cv2.resize(image, self._size), cv2.COLOR_BGR2GRAY)
