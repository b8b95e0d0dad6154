"""A constant-velocity Kalman filter for one box. Time is in seconds, and noise scales with the object's size."""

import math

from edgecaps_runtime.types import Box

MEASUREMENT_NOISE = 0.12  # sizes
FIRST_SPEED = 25.0  # sizes a second: the deviation of a speed that is not known yet
DOUBTED_SPEED = 3.0  # and of one that is out of date
ACCELERATION = 1.5  # sizes a second by which the speed drifts in one second
TURNING = 0.3  # and the share of the speed itself
SIZE_GAIN = 0.5  # the size is only smoothed
SMALLEST_SIZE = 5.0  # pixels: below it, errors no longer shrink with the object


class BoxFilter:
    """Both axes have the same noise, so they share one 2x2 covariance, kept as three numbers."""

    __slots__ = ("_cross", "_position", "_speed", "_updates", "height", "size", "speed_x", "speed_y", "width", "x", "y")

    def __init__(self, box: Box) -> None:
        self.place(box)
        self.speed_x = self.speed_y = 0.0
        self._position, self._cross, self._speed = self.noise, 0.0, (FIRST_SPEED * self.size) ** 2
        self._updates = 1

    @property
    def box(self) -> Box:
        return self.x - self.width / 2, self.y - self.height / 2, self.x + self.width / 2, self.y + self.height / 2

    @property
    def noise(self) -> float:
        """The variance of a measured centre."""
        return (MEASUREMENT_NOISE * self.size) ** 2

    @property
    def variance(self) -> float:
        """Of the next measured centre about the predicted one."""
        return self._position + self.noise

    def predict(self, seconds: float) -> None:
        self.x += self.speed_x * seconds
        self.y += self.speed_y * seconds
        drift = ((ACCELERATION * self.size) ** 2 + TURNING**2 * (self.speed_x**2 + self.speed_y**2)) * seconds
        self._position += seconds * (2 * self._cross + seconds * (self._speed + drift / 3))
        self._cross += seconds * (self._speed + drift / 2)
        self._speed += drift

    def update(self, box: Box, doubt: float = 1.0) -> None:
        """`doubt` multiplies the measurement's deviation."""
        x1, y1, x2, y2 = box
        variance = self._position + doubt**2 * self.noise
        position_gain, speed_gain = self._position / variance, self._cross / variance
        error_x, error_y = (x1 + x2) / 2 - self.x, (y1 + y2) / 2 - self.y
        self.x += position_gain * error_x
        self.y += position_gain * error_y
        self.speed_x += speed_gain * error_x
        self.speed_y += speed_gain * error_y
        self._speed -= speed_gain * self._cross
        self._cross *= 1 - position_gain
        self._position *= 1 - position_gain
        self._updates += 1
        gain = max(SIZE_GAIN, 1 / self._updates)
        self._resize(self.width + gain * (x2 - x1 - self.width), self.height + gain * (y2 - y1 - self.height))

    def doubt(self) -> None:
        """After a while unseen, the speed may be quite another."""
        self._speed += (DOUBTED_SPEED * self.size) ** 2

    def place(self, box: Box) -> None:
        x1, y1, x2, y2 = box
        self.x, self.y = (x1 + x2) / 2, (y1 + y2) / 2
        self._resize(x2 - x1, y2 - y1)

    def _resize(self, width: float, height: float) -> None:
        self.width, self.height, self.size = width, height, max(math.sqrt(width * height), SMALLEST_SIZE)
