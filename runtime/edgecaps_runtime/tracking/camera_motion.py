"""How the picture has moved since the last frame, from sparse optical flow, as in BoT-SORT (Aharon et al., 2022)."""

import cv2
import numpy as np

from edgecaps_runtime.types import Array

THUMBNAIL_SIDE = 320
MOST_CORNERS, FEWEST_CORNERS, CORNER_QUALITY, CORNER_SPACING = 100, 8, 0.02, 8
CHANGED, FEWEST_CHANGED = 10, 40  # levels, and pixels of the thumbnail
AGREEING = 0.5  # the share of the corners that must have moved together
STILL = 0.3  # pixels of the thumbnail: less is noise


class CameraMotion:
    def __init__(self) -> None:
        self._last: Array | None = None

    def __call__(self, image: Array, objects: Array) -> Array | None:
        """A 2x3 similarity from the last frame's pixels to this one's, or None if the camera seems still.

        `objects` are the boxes of the last frame, whose own motion says nothing about the camera.
        """
        last, self._last = self._last, image
        if last is None or last.shape != image.shape or not len(objects):
            return None
        scale = min(THUMBNAIL_SIDE / max(image.shape[:2]), 1)
        size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
        before, after = (cv2.cvtColor(cv2.resize(frame, size), cv2.COLOR_BGR2GRAY) for frame in (last, image))
        ground = np.full_like(before, 255)
        for x1, y1, x2, y2 in np.maximum(objects * scale + (-3, -3, 4, 4), 0).astype(int).tolist():
            ground[y1:y2, x1:x2] = 0
        if np.count_nonzero(cv2.min(cv2.absdiff(before, after), ground) > CHANGED) < FEWEST_CHANGED:
            return None  # which spares a fixed camera the flow
        corners = cv2.goodFeaturesToTrack(before, MOST_CORNERS, CORNER_QUALITY, CORNER_SPACING, mask=ground)
        if corners is None or len(corners) < FEWEST_CORNERS:
            return None
        moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(11, 11))
        starts, ends = (points.reshape(-1, 2)[found.ravel() > 0] for points in (corners, moved))
        if len(starts) < FEWEST_CORNERS or np.median(np.abs(ends - starts).max(axis=1)) < STILL:
            return None
        transform, agrees = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=1.5)
        if transform is None or agrees.sum() < AGREEING * len(corners):
            return None
        return np.asarray(transform / (1, 1, scale))
