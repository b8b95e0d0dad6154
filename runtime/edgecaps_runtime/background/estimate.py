"""The background model: what each pixel shows when nothing is there, and how much the pixel varies."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edgecaps_runtime.background import exposure
from edgecaps_runtime.background.pixels import cover, find_steps, learn_deviation, step_towards, subtract
from edgecaps_runtime.types import Array


@dataclass(frozen=True)
class BackgroundRules:
    # The background is updated in horizontal stripes that take turns. Each pixel is updated once in this many seconds,
    # and at most once in two frames.
    interval: float = 0.19
    # The running median moves by `speed` grey levels a second, which is slow enough not to absorb slow, faint objects.
    # Outside the tracks' boxes it moves by `fast` levels a second, at pixels whose difference from the background is
    # more than `faint` times the threshold, and that have hardly changed since the earlier frame.
    speed: float = 6.5
    fast: float = 22.0
    faint: float = 1.6
    # A new background must quickly lose the objects that were in its first frame. So the median at first moves by an
    # extra `first_speed` levels a second. At the pixels where the speed `fast` applies, the median also moves by
    # `error_gain` times the pixel's change a second. Both extra speeds fade within a few seconds.
    first_speed: float = 20.0
    error_gain: float = 1.8
    memory: float = 4.0  # A pixel's variance is a moving average over this many seconds.
    # The variance is at first a mean over only this many seconds, so that motion caused by wind is learnt at once.
    first_memory: float = 0.3
    max_rate: float = 0.5  # One frame has at most this weight in the variance.
    cap: float = 2.0  # The change that enters the variance is capped at this many times the pixel's own threshold.
    # The change that enters the variance is also capped at this many times the pixel's difference from the earlier
    # frame.
    motion_cap: float = 2.5
    min_threshold: float = 13.0  # grey levels
    over_noise: float = 4.5  # The threshold is at least this many times the sensor's noise.
    noise_memory: float = 2.0  # The "usual noise" is a moving average of the frames' noise over this many seconds.
    surge: float = 2.5  # The noise estimate of a single frame is capped at this many times the usual noise.
    margin: int = 2  # An object's blur reaches this many pixels past its box.
    relight: float = 1.2  # A shift in brightness of this many grey levels counts as a lighting change.
    # After this many seconds without a lighting change, the tone curve is applied permanently to the stored median.
    steady_light: float = 3.0
    close: float = 1.8  # A tone curve fits closely if its residual is under this many times the usual noise.
    # Noise alone can shift the brightness of the pixels that `exposure.sample` takes by up to this share of the noise
    # level.
    chance: float = 0.15
    # An object is slow if its difference from the earlier frame is less than this share of its difference from the
    # background.
    calm: float = 0.65


RULES = BackgroundRules()


class Background:
    """A running median of the frames, with a tone curve that adapts it to the current lighting.

    The median is stored in the lighting in which it was learnt. Applying each lighting change to the median itself
    would accumulate rounding errors, and would lose the detail that glare clips.
    """

    def __init__(self, image: Array, time: float, noise: float = 1.0) -> None:
        self.image = image.copy()  # This is the BGR background in the current lighting.
        self.noise, self._usual_noise, self.began = noise, max(noise, RULES.min_threshold / RULES.over_noise), time
        # `compare` fills `change` (the difference image), `grey_frame` and `grey` (the background in grey). `spread`
        # holds three standard deviations of each pixel's change.
        self.change, self.grey_frame, self.grey, self.spread = np.zeros((4, *image.shape[:2]), np.uint8)
        self._variance, self._pace = np.zeros(image.shape[:2], np.float32), np.empty_like(self.spread)
        self._median, self._relit_at = self.image, time
        self._curve: Array | None = None
        self._learnt_at, self._next_row = time, 0

    @property
    def threshold(self) -> float:
        """Returns the smallest difference from the background that is not noise, in grey levels."""
        return max(RULES.min_threshold, RULES.over_noise * self.noise)

    def compare(self, image: Array) -> None:
        # A new array is needed, because `Scene` keeps the grey images of earlier frames.
        self.grey_frame = np.empty_like(self.grey)
        subtract(image, self.image, self.change, self.grey_frame, self.grey)

    def follow_light(self, image: Array, time: float, objects: Array) -> float:
        """Adapts the background to the frame's lighting. Returns the residual noise, in grey levels."""
        now, expected = exposure.sample(image, objects), exposure.sample(self.image, objects)
        shift, noise = exposure.shift_and_noise(now, expected)
        if shift > RULES.relight + RULES.chance * noise:
            unlit = exposure.sample(self._median, objects)
            curve = exposure.tone_curve(unlit, now)
            relit = exposure.relit(unlit, curve)
            # Large objects that have no track yet also shift the brightness of the samples, but no tone curve explains
            # that shift. A curve that is far from the identity can map any picture roughly onto any other, so such a
            # curve is only accepted if it fits closely. `_is_mild` says whether a curve is near the identity.
            rest = exposure.shift_and_noise(now, relit)[1]
            is_credible = _is_mild(curve) or rest < RULES.close * self._usual_noise
            if is_credible and exposure.misfit(now, relit) < exposure.misfit(now, expected):
                self._curve, self.image, self._relit_at, noise = curve, cv2.LUT(self._median, curve), time, rest
        if self._curve is not None and (time - self._relit_at > RULES.steady_light or not _is_mild(self._curve)):
            self._median, self._curve = self.image, None
        return noise

    def note_noise(self, noise: float, time: float, seconds: float) -> None:
        """Updates the noise estimate from one frame's `noise`.

        The estimate's rise is limited, because a large object that has no track yet also looks like noise.
        """
        rate = min(seconds / min(time - self.began + 1e-9, RULES.noise_memory), 1)
        self._usual_noise += (min(noise, 2 * RULES.surge * self._usual_noise) - self._usual_noise) * rate
        self._usual_noise = max(self._usual_noise, RULES.min_threshold / RULES.over_noise)
        self.noise = min(max(noise, (noise + self.noise) / 2), RULES.surge * self._usual_noise)

    def follow_camera(self, image: Array, x: int, y: int) -> None:
        """Shifts the model right by `x` and down by `y`, and fills the uncovered strip from the frame.

        The shift is in whole pixels, so that it never blurs the model.
        """
        self._median = self.image = shifted(self.image, x, y, image)
        self._variance, self.spread = (shifted(plane, x, y, plane) for plane in (self._variance, self.spread))
        self._curve = None

    def learn(self, image: Array, earlier: Array, time: float, objects: Array) -> None:
        """Updates the next stripe of rows from the frame.

        The `objects` [N, 4] are masked out of the update as `cover` describes. `earlier` is a recent grey frame.
        """
        height, seconds, age = len(image), time - self._learnt_at, time - self.began
        if not (count := min(round(height * seconds / RULES.interval), (height + 1) // 2)):
            return
        seconds = max(2 * seconds, RULES.interval)
        early = RULES.first_speed / (1 + age) ** 2
        slow, fast = (round(min(seconds, 1) * (speed + early)) for speed in (RULES.speed, RULES.fast))
        error_gain = seconds * RULES.error_gain / (1 + age) ** 2
        rate = min(seconds / min(age + RULES.first_memory, RULES.memory), RULES.max_rate)
        cover(self._pace, objects, self.change, self.grey_frame, earlier, RULES.margin, RULES.calm)
        first, self._next_row, self._learnt_at = self._next_row, (self._next_row + count) % height, time
        for rows in slice(first, first + count), slice(0, max(first + count - height, 0)):
            pace = self._pace[rows]
            if len(pace):
                planes = self.change[rows], self.grey_frame[rows], earlier[rows], pace
                limits = self.threshold, RULES.cap, RULES.motion_cap
                learn_deviation(*planes, self._variance[rows], self.spread[rows], rate, *limits)
                steps = find_steps(pace, *planes[:3], slow, fast, RULES.faint * self.threshold, error_gain)
                step_towards(image[rows], self.image[rows], self._median[rows], steps)
                if self._curve is not None:
                    step_towards(image[rows], self.image[rows], self.image[rows], steps)

    def absorb(self, image: Array, boxes: Array) -> None:
        """Copies the frame into the background within the boxes [N, 4]."""
        for region in map(_around, boxes.tolist()):
            if self._curve is not None:
                self._median[region] = (self._median[region].astype(int) + image[region] - self.image[region]).clip(
                    0, 255
                )
            self.image[region] = image[region]


def shifted(picture: Array, x: int, y: int, fill: Array) -> Array:
    """Returns the picture shifted right by `x` and down by `y`. The uncovered pixels come from `fill`."""
    (height, width), result = picture.shape[:2], fill.copy()
    if abs(x) < width and abs(y) < height:
        source = picture[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)]
        result[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)] = source
    return result


def _around(box: Sequence[float]) -> tuple[slice, slice]:
    (x1, y1, x2, y2), margin = map(round, box), RULES.margin
    return slice(max(y1 - margin, 0), max(y2 + margin, 0)), slice(max(x1 - margin, 0), max(x2 + margin, 0))


def _is_mild(curve: Array) -> bool:
    return bool(0.6 < curve[0, 100].mean() / 100 < 1.5)
