"""A filter on the loop's thread that passes on the few results that a history needs, and adds their pictures."""

from collections.abc import Sequence
from dataclasses import replace

import cv2

from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.framing import Framing, reframe
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.types import Array, Box

# While nothing happens, a result is still passed on at this interval, to record the camera's coverage.
COVERAGE_SECONDS = 0.5
FRAMING, MAX_SIDE, QUALITY = Framing(aspect=1.0, margin=1.5), 96, 80


class Selection:
    def __init__(self, sink: Sink, has_pictures: Sequence[bool]) -> None:
        """Takes one value of `has_pictures` for each source."""
        self._sink, self._has_pictures = sink, has_pictures
        self._passed_at: dict[int, float] = {}
        self._readings: dict[int, dict[str, str | None]] = {}

    def write(self, result: Result) -> None:
        frame, readings = result.frame, self._readings.get(result.frame.source, {})
        changed = [name for name, text in result.readings.items() if text != readings.get(name)]
        is_due = abs(frame.clock - self._passed_at.get(frame.source, 0)) >= COVERAGE_SECONDS
        has_rows = result.crossings or result.entries or result.visits or result.settled or changed
        if has_rows or is_due or result.renamed or frame.is_last or result.closing:
            self._passed_at[frame.source], self._readings[frame.source] = frame.clock, result.readings
            wants_pictures = has_rows and self._has_pictures[frame.source]
            self._sink.write(replace(result, pictures=self._pictures(result, changed)) if wants_pictures else result)

    def close(self) -> None:
        self._sink.close()

    def _pictures(self, result: Result, changed: Sequence[str]) -> dict[int | str, bytes]:
        image, counted = result.frame.image, {track for _, _, track, _ in (*result.crossings, *result.entries)}
        boxes: dict[int | str, Box] = {
            found.track: reframe(found.box, FRAMING) for found in result.objects if found.track in counted
        }
        for zone in result.regions.zones:
            if zone.name in changed and result.readings[zone.name]:
                boxes[zone.name] = (*zone.polygon.min(axis=0), *zone.polygon.max(axis=0))
        return {key: _jpeg(image, inside) for key, box in boxes.items() if (inside := clip(box, image))}


def _jpeg(image: Array, box: Box) -> bytes:
    x1, y1, x2, y2 = map(int, box)
    part = image[y1 : y2 + 1, x1 : x2 + 1]
    size = [max(round(side * min(MAX_SIDE / max(part.shape[:2]), 1)), 1) for side in size_of(part)]
    small = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
