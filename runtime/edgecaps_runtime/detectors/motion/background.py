"""What a fixed camera sees when nothing is there."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.detectors.motion import exposure
from edgecaps_runtime.detectors.motion.foreground import grey
from edgecaps_runtime.detectors.motion.mosaic import Region
from edgecaps_runtime.types import Array

LEARNING_TIME, FIRST_LEARNING_TIME = 4.0, 0.3  # seconds
FASTEST_RATE = 0.2  # for one look at a pixel, however long ago the last was
LARGEST_STEP = 2.0  # thresholds: a passing object pulls the background no harder than this
NOTICEABLE_SHIFT = 1.2  # levels
STEADY_LIGHT = 3.0  # seconds
REACH, LARGEST_MATCH = 5, 64  # pixels: how far a pattern is looked for, and how large it may be
ALIKE, MOST_CONTRAST = 0.9, 2.0  # a correlation, and times the background's own contrast
MARGIN = 2  # pixels around an object that its blur reaches


class Background:
    """The scene is kept in the light in which it was learnt, and shown through a tone curve.

    Applying each change of light to the scene itself would pile up errors, and lose what a bright spell clips.
    """

    def __init__(self, image: Array, time: float) -> None:
        self.image = image.copy()  # as it should look now
        self.noise = 1.0
        self._began = self._light_changed = time
        self._scene = image.astype(np.float32)
        self._curve: Array | None = None
        self._unlit = self.image  # the scene in 8 bits

    def follow_exposure(self, image: Array, time: float, objects: Array) -> bool:
        """Returns whether the light has changed. It is measured where there are no `objects`."""
        clear = exposure.clear_of(objects, image)
        now, expected = exposure.sampled(image)[:, clear], exposure.sampled(self.image)[:, clear]
        shift, noise = exposure.shift_and_noise(now, expected)
        has_changed = False
        if shift > NOTICEABLE_SHIFT:
            unlit = exposure.sampled(self._unlit)[:, clear]
            curve = exposure.tone_curve(unlit, now)
            relit = exposure.relit(unlit, curve)
            # Large objects that are not yet known shift the samples too, but no curve explains them.
            if has_changed := exposure.misfit(now, relit) < exposure.misfit(now, expected):
                self._curve, self.image, self._light_changed = curve, cv2.LUT(self._unlit, curve), time
                noise = exposure.shift_and_noise(now, relit)[1]
        if self._curve is not None and (time - self._light_changed > STEADY_LIGHT or not _is_mild(self._curve)):
            self._adopt_light()
        self.noise += (noise - self.noise) * 0.5
        return has_changed

    def learn(self, image: Array, rows: slice, seconds: float, time: float, threshold: float, objects: Array) -> None:
        """Drift towards some rows of the frame, except under the `objects`. At first it is a plain average."""
        now, expected, step = image[rows], self.image[rows], np.full(4, LARGEST_STEP * threshold)
        target = cv2.min(cv2.max(now, cv2.subtract(expected, step)), cv2.add(expected, step))
        free = np.full(now.shape[:2], 255, np.uint8)
        is_in_rows = (objects[:, 1] < rows.stop + MARGIN) & (objects[:, 3] > rows.start - MARGIN)
        for x1, y1, x2, y2 in objects[is_in_rows].tolist():
            free[_around((x1, y1 - rows.start, x2, y2 - rows.start))] = 0
        rate = seconds / min(time - self._began + FIRST_LEARNING_TIME, LEARNING_TIME)
        self._blend(target, (rows, slice(None)), min(rate, FASTEST_RATE), free)

    def absorb(self, image: Array, box: Sequence[float], rate: float) -> None:
        if (target := image[_around(box)]).size:
            self._blend(target, _around(box), rate)

    def resembles(self, image: Array, box: Sequence[float]) -> bool:
        """Whether the frame shows the background's own pattern there, in other light or a little aside."""
        rows, columns = _around(box)
        if (rows.stop - rows.start) * (columns.stop - columns.start) > LARGEST_MATCH**2:
            return False
        nearby, pattern = grey(self.image[_around(box, MARGIN + REACH)]), grey(image[rows, columns])
        if pattern.std() > MOST_CONTRAST * grey(self.image[rows, columns]).std():
            return False  # an object that stands still correlates with its own faint imprint
        return bool(cv2.matchTemplate(nearby, pattern, cv2.TM_CCOEFF_NORMED).max() > ALIKE)

    def _blend(self, target: Array, region: Region, rate: float, where: Array | None = None) -> None:
        if self._curve is not None:  # in the scene's own light
            brighter, darker = cv2.subtract(target, self.image[region]), cv2.subtract(self.image[region], target)
            target = cv2.subtract(cv2.add(self._unlit[region], brighter), darker)
        cv2.accumulateWeighted(target, self._scene[region], rate, where)
        cv2.convertScaleAbs(self._scene[region], self._unlit[region])
        if self._curve is not None:
            cv2.LUT(self._unlit[region], self._curve, self.image[region])

    def _adopt_light(self) -> None:
        self._scene[:], self._unlit, self._curve = self.image, self.image, None


def _around(box: Sequence[float], margin: int = MARGIN) -> Region:
    x1, y1, x2, y2 = map(round, box)
    return np.s_[max(y1 - margin, 0) : max(y2 + margin, 0), max(x1 - margin, 0) : max(x2 + margin, 0)]


def _is_mild(curve: Array) -> bool:
    return bool(0.6 < curve[0, 100].mean() / 100 < 1.5)
