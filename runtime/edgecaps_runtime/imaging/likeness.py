"""A test of whether a box still shows the same mark, which tolerates lighting changes, noise and slight shake."""

import cv2
import numpy as np

from edgecaps_runtime.types import Array, Box

WIDTH, HEIGHT = 12, 18
MIN_DEVIATION = 10.0  # grey levels, so that normalising does not amplify the noise in a blank box
# Standard deviations, as the mean of a 3x3 patch. One bar of a seven-segment digit makes about twice this difference.
MIN_DIFFERENCE = 0.9


def appearance(frame: Array, box: Box) -> Array:
    x1, y1, x2, y2 = map(round, box)
    grey = cv2.cvtColor(frame[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)], cv2.COLOR_BGR2GRAY).astype(np.float32)
    small = cv2.GaussianBlur(cv2.resize(grey, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), (3, 3), 0.7)
    return np.asarray((small - small.mean()) / max(float(small.std()), MIN_DEVIATION))


def differ(before: Array, after: Array) -> bool:
    shifted = (after[y : y + HEIGHT - 2, x : x + WIDTH - 2] for y in range(3) for x in range(3))
    return all(cv2.blur(np.abs(part - before[1:-1, 1:-1]), (3, 3)).max() > MIN_DIFFERENCE for part in shifted)
