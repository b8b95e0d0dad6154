"""The latest result and the status of each camera."""

import base64
import time
from typing import Any

import cv2

from edgecaps_runtime.analytics.zones import Regions, Zone
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.drawing import draw_boxes, draw_regions, enlarged
from edgecaps_runtime.sources.feeds import STALE_SECONDS
from edgecaps_runtime.types import TrackedObject

MAX_TRACKS_SHOWN = 100
# A camera is late once its latest result is older than both LATE_SECONDS seconds and LATE_FRAMES frame intervals.
LATE_SECONDS, LATE_FRAMES = 1.0, 3
MIN_WIDTH, MAX_SIDE = 160, 2000  # A picture is resized within these limits.


class Cameras:
    def __init__(self, stats: Stats) -> None:
        self.latest: dict[int, Result] = {}
        self.shown: dict[int, Result] = {}  # This omits closing results, which have no objects to show.
        self.have_stopped = False
        self._stats = stats

    def note(self, result: Result) -> None:
        self.latest[result.frame.source] = result
        if not result.closing:
            self.shown[result.frame.source] = result

    def down(self) -> list[int]:
        return [n for n, feed in enumerate(self._stats.feeds) if not feed.ended and not self._is_current(n)]

    def has_ended(self, number: int) -> bool:
        """Returns whether the source is a file that was played to its end, and not stopped with frames left."""
        feed = self._stats.feeds[number]
        return feed.ended and feed.taken == feed.count and not (feed.source.live or feed.problem)

    def state(self, number: int, regions: Regions) -> dict[str, Any]:
        feed, last, status = self._stats.feeds[number], self.latest.get(number), self._status(number)
        result = self.shown.get(number) if self._is_current(number) or status == "ended" else None
        return {
            "name": feed.source.name,
            "up": self._is_current(number),
            "status": status,
            "problem": feed.problem and str(feed.problem),
            "fps": self._stats.recent_fps(number),
            "dropped": feed.dropped,
            "frame": last and last.frame.index,
            "size": last and size_of(last.frame.image),
            "objects": [_with_crop(found) for found in result.objects[:MAX_TRACKS_SHOWN]] if result else [],
            "readings": result.readings if result else {},
            "values": result.values if result else {},
            "units": {zone.name: zone.reading.unit for zone in regions.zones if zone.reading},
            "counts": last.counts if last else {},
            "regions": [{"kind": "lines", "name": one.name, "points": [one.start, one.end]} for one in regions.lines]
            + [_described(zone) for zone in regions.zones],
        }

    def _is_newer_than(self, number: int, seconds: float) -> bool:
        """Returns whether the latest frame is under `seconds` old.

        A slow source is allowed LATE_FRAMES frame intervals, if that is longer.
        """
        frame = result.frame if (result := self.latest.get(number)) else None
        return frame is not None and time.monotonic() - frame.captured < max(seconds, LATE_FRAMES / frame.fps)

    def _is_current(self, number: int) -> bool:
        return self._is_newer_than(number, STALE_SECONDS) and not self._stats.feeds[number].problem

    def _status(self, number: int) -> str:
        feed = self._stats.feeds[number]
        if self.has_ended(number):
            return "ended"
        if self.have_stopped or (feed.ended and not feed.ready):
            return "stopped"
        if feed.problem or number not in self.latest:
            return "down" if feed.problem else "connecting"
        if self._is_newer_than(number, LATE_SECONDS):
            return "live"
        return "hung" if feed.ready else "stalled"


def jpeg_of(result: Result, wanted_width: int, *, with_regions: bool) -> bytes:
    """Returns the annotated frame as a JPEG.

    The frame is resized before the labels are drawn, so that the labels are readable at the page's width.
    """
    width, height = size_of(result.frame.image)
    scale = min(max(wanted_width, MIN_WIDTH) / width, MAX_SIDE / max(width, height)) if wanted_width else 1
    size = round(scale * width) or 1, round(scale * height) or 1
    picture = cv2.resize(result.frame.image, size, interpolation=cv2.INTER_NEAREST if scale > 2 else cv2.INTER_LINEAR)
    if with_regions:
        draw_regions(picture, result, scale)
    draw_boxes(picture, result, scale, numbers=True)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _described(zone: Zone) -> dict[str, Any]:
    use = "ignore" if zone.ignore else "reading" if zone.reading else "only" if zone.only else "count"
    return {"kind": "zones", "name": zone.name, "points": zone.polygon.tolist(), "use": use}


def _with_crop(found: TrackedObject) -> dict[str, Any]:
    png = b"" if found.crop is None else cv2.imencode(".png", enlarged(found.crop))[1].tobytes()
    return found.to_json() | {"crop": "data:image/png;base64," + base64.b64encode(png).decode()}
