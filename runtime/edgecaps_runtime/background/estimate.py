"""The background: what each pixel shows when nothing is there, and how much the pixel varies."""

from typing import NamedTuple

import cv2
import numpy as np

from edgecaps_runtime.background import exposure
from edgecaps_runtime.background.pixels import cover, find_steps, learn_deviation, step_towards, subtract
from edgecaps_runtime.types import Array


class BackgroundRules(NamedTuple):
    interval: float = 0.19  # Stripes take turns, once in this many seconds, and at most once in two frames.
    speed: float = 6.5  # grey levels a second: the running median must not absorb slow, faint objects
    # Outside the tracks' boxes, a pixel that is still and is wrong by over `faint` thresholds has the speed `fast`.
    fast: float = 22.0
    faint: float = 1.6
    # A new background must soon lose the objects of its first frame. So every pixel gains `first_speed`, and a `fast`
    # pixel also `error_gain` times its change a second. Both fade within a few seconds.
    first_speed: float = 20.0
    error_gain: float = 1.8
    memory: float = 4.0  # seconds, of the variance's moving average
    first_memory: float = 0.3  # seconds at first, so that motion caused by wind is learnt at once
    max_rate: float = 0.5  # one frame's weight in the variance
    # The change that enters the variance is at most `cap` times the pixel's threshold, and `motion_cap` times its
    # difference from the earlier frame.
    cap: float = 2.0
    motion_cap: float = 2.5
    min_threshold: float = 13.0  # grey levels
    over_noise: float = 4.5  # The threshold is at least this many times the sensor's noise.
    noise_memory: float = 2.0  # seconds, of the usual noise's moving average
    surge: float = 2.5  # One frame's noise is at most this many times the usual noise.
    margin: int = 2  # An object's blur reaches this many pixels past its box.
    relight: float = 1.2  # A shift in brightness of this many grey levels is a lighting change.
    chance: float = 0.15  # Noise alone shifts the samples' brightness by up to this share of the noise.
    steady_light: float = 3.0  # After this many seconds of steady light, the tone curve is applied to the median.
    close_fit: float = 1.8  # A tone curve fits closely if its residual is under this many times the usual noise.
    calm: float = 0.65  # A slow object differs from the earlier frame by less than this share of its contrast.


RULES = BackgroundRules()


class Background:
    """A running median of the frames, with a tone curve that adapts it to the current lighting.

    The median stays in the lighting in which it was learnt. Relighting it at each change would accumulate rounding
    errors, and would lose the detail that glare clips.
    """

    def __init__(self, image: Array, time: float, noise: float = 1.0) -> None:
        self.image = image.copy()  # BGR, in the current lighting
        self.noise = noise
        self.began = time
        # `compare` fills these with the difference image, the frame in grey and the background in grey.
        self.change, self.grey_frame, self.grey = np.zeros((3, *image.shape[:2]), np.uint8)
        self.spread = np.zeros_like(self.change)  # three standard deviations of each pixel's change
        self._variance = np.zeros(image.shape[:2], np.float32)
        self._pace = np.empty_like(self.change)
        self._usual_noise = max(noise, RULES.min_threshold / RULES.over_noise)
        self._median = self.image
        self._curve: Array | None = None
        self._relit_at = self._learnt_at = time
        self._next_row = 0

    @property
    def threshold(self) -> float:
        """The smallest difference from the background that is not noise, in grey levels."""
        return max(RULES.min_threshold, RULES.over_noise * self.noise)

    def compare(self, image: Array) -> None:
        self.grey_frame = np.empty_like(self.grey)  # `BackgroundModel` keeps the earlier frames' arrays.
        subtract(image, self.image, self.change, self.grey_frame, self.grey)

    def follow_light(self, image: Array, time: float, objects: Array) -> float:
        """Adapts the background to the frame's lighting. Returns the residual noise, in grey levels."""
        now = exposure.sample(image, objects)
        expected = exposure.sample(self.image, objects)
        shift, noise = exposure.shift_and_noise(now, expected)
        if shift > RULES.relight + RULES.chance * noise:
            unlit = exposure.sample(self._median, objects)
            curve = exposure.tone_curve(unlit, now)
            relit = exposure.relit(unlit, curve)
            # Large objects that have no track yet also shift the brightness, but no tone curve explains that shift. A
            # curve far from the identity maps any picture roughly onto any other, so it must fit closely.
            _, residual = exposure.shift_and_noise(now, relit)
            is_credible = _is_near_identity(curve) or residual < RULES.close_fit * self._usual_noise
            if is_credible and exposure.misfit(now, relit) < exposure.misfit(now, expected):
                self.image = cv2.LUT(self._median, curve)
                self._curve = curve
                self._relit_at = time
                noise = residual
        is_steady = time - self._relit_at > RULES.steady_light
        if self._curve is not None and (is_steady or not _is_near_identity(self._curve)):
            self._median = self.image
            self._curve = None
        return noise

    def note_noise(self, noise: float, time: float, seconds: float) -> None:
        """The estimate's rise is limited, because a large object that has no track yet also looks like noise."""
        rate = min(seconds / min(time - self.began + 1e-9, RULES.noise_memory), 1)
        self._usual_noise += (min(noise, 2 * RULES.surge * self._usual_noise) - self._usual_noise) * rate
        self._usual_noise = max(self._usual_noise, RULES.min_threshold / RULES.over_noise)
        self.noise = min(max(noise, (noise + self.noise) / 2), RULES.surge * self._usual_noise)

    def follow_camera(self, image: Array, x: int, y: int) -> None:
        """Shifts by whole pixels, which never blurs the background, and fills the uncovered strip from the frame."""
        self._median = self.image = shifted(self.image, x, y, image)
        self._variance = shifted(self._variance, x, y, self._variance)
        self.spread = shifted(self.spread, x, y, self.spread)
        self._curve = None

    def learn(self, image: Array, earlier: Array, time: float, objects: Array) -> None:
        """Learns the next stripe, with the `objects` [N, 4] masked by `cover`. `earlier` is a recent grey frame."""
        height = len(image)
        elapsed = time - self._learnt_at
        count = min(round(height * elapsed / RULES.interval), (height + 1) // 2)
        if not count:
            return
        seconds = max(2 * elapsed, RULES.interval)  # since these rows were last learnt
        age = time - self.began
        extra_speed = RULES.first_speed / (1 + age) ** 2
        slow = round(min(seconds, 1) * (RULES.speed + extra_speed))
        fast = round(min(seconds, 1) * (RULES.fast + extra_speed))
        error_gain = seconds * RULES.error_gain / (1 + age) ** 2
        rate = min(seconds / min(age + RULES.first_memory, RULES.memory), RULES.max_rate)
        cover(self._pace, objects, self.change, self.grey_frame, earlier, RULES.margin, RULES.calm)
        first = self._next_row
        self._next_row = (first + count) % height
        self._learnt_at = time
        for rows in slice(first, first + count), slice(0, max(first + count - height, 0)):  # A stripe may wrap round.
            pace = self._pace[rows]
            if not len(pace):
                continue
            planes = self.change[rows], self.grey_frame[rows], earlier[rows]
            limits = self.threshold, RULES.cap, RULES.motion_cap
            learn_deviation(*planes, pace, self._variance[rows], self.spread[rows], rate, *limits)
            steps = find_steps(pace, *planes, slow, fast, RULES.faint * self.threshold, error_gain)
            step_towards(image[rows], self.image[rows], self._median[rows], steps)
            if self._curve is not None:
                step_towards(image[rows], self.image[rows], self.image[rows], steps)

    def absorb(self, image: Array, boxes: Array) -> None:
        """Copies the frame into the background within the boxes [N, 4]."""
        margin = RULES.margin
        for box in boxes.tolist():
            x1, y1, x2, y2 = map(round, box)
            region = np.s_[max(y1 - margin, 0) : max(y2 + margin, 0), max(x1 - margin, 0) : max(x2 + margin, 0)]
            if self._curve is not None:
                corrected = self._median[region].astype(int) + image[region] - self.image[region]
                self._median[region] = corrected.clip(0, 255)
            self.image[region] = image[region]


def shifted(picture: Array, x: int, y: int, fill: Array) -> Array:
    """Returns the picture shifted right by `x` and down by `y`. The uncovered pixels come from `fill`."""
    height, width = picture.shape[:2]
    result = fill.copy()
    if abs(x) < width and abs(y) < height:
        source = picture[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)]
        result[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)] = source
    return result


def _is_near_identity(curve: Array) -> bool:
    return bool(0.6 < curve[0, 100].mean() / 100 < 1.5)
