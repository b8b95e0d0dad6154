"""The baseline on real footage: OpenCV's MOG2 and Roboflow's SORT. Needs `pip install '.[benchmarks]'`."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from supervision import Detections
from trackers import SORTTracker

from benchmarks.baselines import frames_of
from edgecaps_runtime.types import TrackedObject

FOREGROUND = 255  # MOG2 marks shadows as 127, so they are left out.
VARIANCE_THRESHOLD, MIN_AREA, MIN_IOU = 25, 14, 0.1
VERTICAL_GAP = np.ones((3, 1), np.uint8)


def library_loop(video: Path) -> Iterator[list[TrackedObject]]:
    """Yields the tracked objects of each frame. They have no labels."""
    subtractor = cv2.createBackgroundSubtractorMOG2(varThreshold=VARIANCE_THRESHOLD)
    fps = cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FPS)
    sort = SORTTracker(frame_rate=fps, minimum_iou_threshold=MIN_IOU)
    for frame in frames_of(video):
        moving = cv2.inRange(subtractor.apply(frame), FOREGROUND, FOREGROUND)
        _, _, blobs, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(moving, cv2.MORPH_CLOSE, VERTICAL_GAP))
        corners = [(x, y, x + w, y + h) for x, y, w, h, area in blobs[1:].tolist() if area >= MIN_AREA]
        followed = sort.update(Detections(np.array(corners, float).reshape(-1, 4), confidence=np.ones(len(corners))))
        yield [
            TrackedObject(track, box, None, 0, False, 0, box, None)
            for track, box in zip(followed.tracker_id.tolist(), map(tuple, followed.xyxy.tolist()), strict=True)
            if track >= 0
        ]
