"""The teacher's picture: the part of a frame that it is shown, at the size at which it is shown."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps.teaching.teacher import Answer, Teacher
from edgecaps_runtime.types import Array, Size

# The teacher is asked at most once in MAX_GAP seconds. A picture with a side under FULL_SIDE takes it less time, and
# so is shown more often.
MAX_GAP, FULL_SIDE = 0.9, 724
MAX_ASPECT = 3.0  # A detector has seen no narrower pictures.


class Picture(NamedTuple):
    part: tuple[int, int, int, int]  # in the frame's pixels
    side: int  # of a square with the picture's area

    @classmethod
    def whole(cls, frame: Size, side: int | None = None) -> "Picture":
        return cls((0, 0, *frame), side or round(math.prod(frame) ** 0.5))

    @classmethod
    def around(cls, box: Array, frame: Size, side: int) -> "Picture":
        sides = box[2:] - box[:2]
        sides = np.minimum(np.maximum(sides, sides.max() / MAX_ASPECT), frame)
        corner = np.clip((box[:2] + box[2:] - sides) / 2, 0, frame - sides)
        x1, y1, x2, y2 = np.append(corner, corner + sides).round().astype(int).tolist()
        return cls((x1, y1, x2, y2), side)

    @property
    def area(self) -> int:
        x1, y1, x2, y2 = self.part
        return (x2 - x1) * (y2 - y1)

    @property
    def zoom(self) -> float:
        return self.side / math.sqrt(self.area)

    @property
    def gap(self) -> float:
        return MAX_GAP * min(self.side / FULL_SIDE, 1) ** 2

    def shown_to(self, teacher: Teacher, frame: Array) -> Answer:
        """Returns the teacher's answer in the frame's pixels."""
        x1, y1, x2, y2 = self.part
        sides = np.array([x2 - x1, y2 - y1])
        size = (self.zoom * sides).round().astype(int)
        method = cv2.INTER_AREA if self.zoom < 1 else cv2.INTER_LINEAR
        boxes, scores = teacher(cv2.resize(frame[y1:y2, x1:x2], size.tolist(), interpolation=method))
        return Answer(boxes * np.tile(sides / size, 2) + (x1, y1, x1, y1), scores)
