"""Track ids for ground truth that has none, found by running the camera loop's tracker over the labelled boxes."""

import numpy as np

from edgecaps.data.formats.mot import Truth
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.tracking.tracker import Tracker
from edgecaps_runtime.types import BoxTraits, Detections, Size

NOMINAL_FPS = 10.0  # Ground truth has no timestamps. At this rate, a track survives up to 20 unlabelled frames.
ANY_VIEW = Size(10**6, 10**6)


def linked(truth: Truth) -> Truth:
    """Classes are ignored, since people may label the same van as a car in one frame and as a truck in another."""
    compile_kernels()
    tracker = Tracker()
    frames = {}
    for index, boxes in sorted(truth.frames.items()):
        counted = [true for true in boxes if true.counts]
        corners = np.array([true.box for true in counted], float).reshape(-1, 4)
        corners[:, 2:] = np.maximum(corners[:, 2:], corners[:, :2] + 1)
        tracker.predict(index / NOMINAL_FPS)
        tracks = tracker.update(Detections(corners, np.ones(len(corners))), BoxTraits(), ANY_VIEW)
        ids = dict(zip(tracks["detection"].tolist(), tracks["id"].tolist(), strict=True))
        frames[index] = [true._replace(id=ids[row]) for row, true in enumerate(counted)]
        frames[index] += [true for true in boxes if not true.counts]
    return Truth(frames)
