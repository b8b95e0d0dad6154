"""The latest result and the status of each camera."""

import base64
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import cv2

from edgecaps_runtime.counting.zones import Regions, Zone
from edgecaps_runtime.drawing.overlay import draw_boxes, draw_regions, enlarged
from edgecaps_runtime.health import Health, State
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Counts, TrackedObject

MAX_TRACKS_SHOWN = 100
LATE_SECONDS, LATE_FRAMES = 1.0, 3  # A camera is late once its latest result is older than both.
MIN_WIDTH, MAX_SIDE = 160, 2000  # A picture is resized within these limits.


class Cameras:
    def __init__(self, stats: Stats, health: Health) -> None:
        self.latest: dict[int, Result] = {}
        self.shown: dict[int, Result] = {}  # without closing results, which have no objects to show
        self.renamed = defaultdict[int, dict[str, str]](dict)  # new names that no result has yet, by the old
        self.have_stopped = False
        self._stats = stats
        self._health = health

    def note(self, result: Result) -> None:
        self.latest[result.frame.source] = result
        if result.renamed:
            self.renamed[result.frame.source] = {}
        if not result.closing:
            self.shown[result.frame.source] = result

    def rename(self, number: int, renamed: dict[str, str]) -> None:
        waiting = self.renamed[number]
        self.renamed[number] = renamed | {first: renamed.get(last, last) for first, last in waiting.items()}

    def has_ended(self, number: int) -> bool:
        """Returns whether the source is a file that was played to its end, and not stopped with frames left."""
        feed = self._stats.feeds[number]
        return feed.ended and feed.taken == feed.count and not (feed.source.live or feed.problem)

    def state(self, number: int, regions: Regions) -> dict[str, Any]:
        feed = self._stats.feeds[number]
        last = self.latest.get(number)
        status = self._status(number)
        health = self._health.of_camera(number)
        result = self.shown.get(number) if health != State.DOWN or status == "ended" else None
        return {
            "name": feed.source.name,
            "up": health != State.DOWN,
            "health": health.value,
            "status": status,
            "problem": self._health.advice(number),
            "shift": last.shift if last else (0, 0),
            "fps": self._stats.recent_fps(number),
            "dropped": feed.dropped,
            "frame": last and last.frame.index,
            "size": last and size_of(last.frame.image),
            "objects": [_with_crop(found) for found in result.objects[:MAX_TRACKS_SHOWN]] if result else [],
            "readings": result.readings if result else {},
            "values": result.values if result else {},
            "units": {zone.name: zone.reading.unit for zone in regions.zones if zone.reading},
            "counts": _as_named_now(last, regions, self.renamed[number]) if last else {},
            "regions": _described(regions),
        }

    def _status(self, number: int) -> str:
        feed = self._stats.feeds[number]
        if self.has_ended(number):
            return "ended"
        if self.have_stopped or (feed.ended and not feed.ready):
            return "stopped"
        if feed.problem:
            return "down"
        if number not in self.latest:
            return "connecting"
        last = self.latest[number]
        if time.monotonic() - last.frame.captured < max(LATE_SECONDS, LATE_FRAMES / last.frame.fps):
            return "blind" if last.trouble else "live"
        return "hung" if feed.ready else "stalled"


def jpeg_of(result: Result, wanted_width: int, *, with_regions: bool) -> bytes:
    """The frame is resized before the labels are drawn, so that they are readable at the page's width."""
    width, height = size_of(result.frame.image)
    scale = min(max(wanted_width, MIN_WIDTH) / width, MAX_SIDE / max(width, height)) if wanted_width else 1
    size = round(scale * width) or 1, round(scale * height) or 1
    picture = cv2.resize(result.frame.image, size, interpolation=cv2.INTER_NEAREST if scale > 2 else cv2.INTER_LINEAR)
    if with_regions:
        draw_regions(picture, result, scale)
    draw_boxes(picture, result, scale, numbers=True)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _as_named_now(last: Result, regions: Regions, renamed: Mapping[str, str]) -> Counts:
    """An edit reaches the results with the camera's next frame, and that may be long in coming."""
    counts = {renamed.get(name, name): kinds for name, kinds in last.counts.items()}
    return {name: counts.get(name, {kind: {} for kind in kinds}) for name, kinds in regions.counted().items()}


def _described(regions: Regions) -> list[dict[str, Any]]:
    lines = [{"kind": "lines", "name": line.name, "points": [line.start, line.end]} for line in regions.lines]
    return lines + [
        {"kind": "zones", "name": zone.name, "points": zone.polygon.tolist(), "use": _use(zone)}
        for zone in regions.zones
    ]


def _use(zone: Zone) -> str:
    if zone.ignore:
        return "ignore"
    if zone.reading:
        return "reading"
    return "only" if zone.only else "count"


def _with_crop(found: TrackedObject) -> dict[str, Any]:
    png = b"" if found.crop is None else cv2.imencode(".png", enlarged(found.crop))[1].tobytes()
    return found.to_json() | {"crop": "data:image/png;base64," + base64.b64encode(png).decode()}
