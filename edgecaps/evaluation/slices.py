"""Time slices: the pixels along each counting line, one row for each frame, and the crossings that were counted."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.zones import centre
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Array, Box

WIDTH, MAX_SAMPLES = 240, 4096  # a slice's pixels, and those along a line that are averaged into them
STRIP_SECONDS, MIN_ROWS, MAX_ROWS = 15, 75, 600
MAX_STRIPS, MAX_LINES = 360, 24  # The strips are those of all lines together.
_QUALITY = cv2.IMWRITE_JPEG_QUALITY, 75


@dataclass
class Strip:
    times: list[float] = field(default_factory=list)  # by row
    jpegs: dict[str, bytes] = field(default_factory=dict)  # by line
    marks: list[dict[str, Any]] = field(default_factory=list)


class TimeSlices:
    """Whenever there are too many strips, every other one is dropped, so those that remain span the whole video."""

    def __init__(self, first_frame: int) -> None:
        self.strips: dict[int, Strip] = {}  # by their position in the video
        self.stride = 1  # One strip in this many is kept.
        self.rows = 0  # of a whole strip
        self._first_frame = first_frame
        self._frames = 0
        self._pixels: dict[str, list[Array]] = defaultdict(list)  # of the unfinished strip
        self._seen: dict[int, tuple[int, Box]] = {}  # A track may be counted as it ends, long after it was last seen.
        self._unsettled: dict[int, list[dict[str, Any]]] = defaultdict(list)

    def add(self, result: Result) -> None:
        if result.frame.index < self._first_frame:
            return
        lines = {line.name: line for line in result.regions.lines[:MAX_LINES]}
        self.rows = self.rows or int(np.clip(STRIP_SECONDS * result.frame.fps, MIN_ROWS, MAX_ROWS))
        number, row = divmod(self._frames, self.rows)
        if (number // self.stride + 1) * len(lines) > MAX_STRIPS:
            self.stride *= 2
            self.strips = {kept: strip for kept, strip in self.strips.items() if kept % self.stride == 0}
        if number % self.stride == 0:
            self.strips.setdefault(number, Strip()).times.append(result.frame.time)
            for name, line in lines.items():
                self._pixels[name].append(_pixels_along(line, result.frame.image))
        while self._pixels and (row == self.rows - 1 or result.frame.is_last):
            name, rows = self._pixels.popitem()
            self.strips[number].jpegs[name] = cv2.imencode(".jpg", np.vstack(rows), _QUALITY)[1].tobytes()
        self._mark(result, lines)
        self._frames += 1

    def _mark(self, result: Result, lines: dict[str, Line]) -> None:
        self._seen |= {
            one.track: (self._frames, one.box) for one in result.objects if one.followed or not one.predicted
        }
        for name, direction, track, _ in result.crossings:
            frame, box = self._seen.get(track, (self._frames, (0, 0, 0, 0)))
            number, row = divmod(frame, self.rows)
            if number in self.strips and name in lines:
                along = np.clip(lines[name].coordinates(centre(box))[0] / lines[name].length, 0, 1)
                mark = {"line": name, "row": row, "along": float(along), "direction": direction, "label": ""}
                self.strips[number].marks.append(mark)
                self._unsettled[track].append(mark)
        for track, label in result.settled.items():
            for mark in self._unsettled.pop(track, []):
                mark["label"] = label
        for finished in result.finished:
            self._seen.pop(finished.track, None)


def _pixels_along(line: Line, image: Array) -> Array:
    points = np.linspace(line.start, line.end, int(np.clip(line.length, WIDTH, MAX_SAMPLES)), dtype=np.float32)
    pixels = cv2.remap(image, points[None, :, 0], points[None, :, 1], cv2.INTER_LINEAR)
    return cv2.resize(pixels, (WIDTH, 1), interpolation=cv2.INTER_AREA)
