"""A filter on the loop's thread that passes on the few results that a history needs, and adds their pictures."""

import math
from collections.abc import Sequence
from dataclasses import replace

from edgecaps_runtime.history.pictures import small_jpeg
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.framing import Framing, reframe
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.types import Box, Frame

# While nothing happens, a result is still passed on at this interval, to record the coverage. Each is a synced write,
# so a camera's interval is long, or it would wear out an SD card.
VIDEO_SECONDS, CAMERA_SECONDS = 0.5, 20.0
GAP_SECONDS, GAP_FRAMES = 3.0, 3  # A step between frames that exceeds both is a gap in coverage.
FRAMING = Framing(aspect=1.0, margin=1.5)
MAX_SIDE = 96


class Selection:
    def __init__(self, sink: Sink, has_pictures: Sequence[bool]) -> None:
        self._sink = sink
        self._has_pictures = has_pictures  # by source
        # Each source's latest result, and the seconds of work up to it that have not been passed on.
        self._latest: dict[int, tuple[Result, float]] = {}

    def write(self, result: Result) -> None:
        frame = result.frame
        before, watched = self._latest.get(frame.source, (None, 0.0))
        step = _seconds(frame) - _seconds(before.frame) if before else math.inf
        is_gap = step > max(GAP_SECONDS, GAP_FRAMES / frame.fps)
        if is_gap and before and watched:
            self._sink.write(replace(before, watched=watched))
        watched = 0.0 if is_gap or (before and before.trouble) else watched + step
        readings_before = before.readings if before else {}
        changed = [name for name, text in result.readings.items() if text != readings_before.get(name)]
        has_rows = result.crossings or result.entries or result.visits or result.settled or changed
        is_new = not before or is_gap or result.trouble != before.trouble or result.regions is not before.regions
        is_due = watched >= (CAMERA_SECONDS if frame.live else VIDEO_SECONDS)
        if has_rows or is_new or is_due or result.renamed or frame.is_last:
            pictures = self._pictures(result, changed) if has_rows and self._has_pictures[frame.source] else {}
            self._sink.write(replace(result, watched=watched, pictures=pictures))
            watched = 0.0
        self._latest[frame.source] = result, watched

    def close(self) -> None:
        self._sink.close()

    def _pictures(self, result: Result, changed: Sequence[str]) -> dict[int | str, bytes]:
        image = result.frame.image
        counted = {track for _, _, track, _ in (*result.crossings, *result.entries)}
        boxes: dict[int | str, Box] = {
            found.track: reframe(found.box, FRAMING) for found in result.objects if found.track in counted
        }
        for zone in result.regions.zones:
            if zone.name in changed and result.readings[zone.name]:
                boxes[zone.name] = (*zone.polygon.min(axis=0), *zone.polygon.max(axis=0))
        pictures = {}
        for key, box in boxes.items():
            if clipped := clip(box, image):
                x1, y1, x2, y2 = map(int, clipped)
                pictures[key] = small_jpeg(image[y1 : y2 + 1, x1 : x2 + 1], MAX_SIDE)
        return pictures


def _seconds(frame: Frame) -> float:
    """A camera's frames are timed by a clock that is never set."""
    return frame.captured if frame.live else frame.clock
