"""What each route answers. Pictures are drawn when they are asked for, so an unwatched page costs nothing."""

import base64
import json
import time
from collections.abc import Sequence
from http import HTTPStatus
from importlib.resources import files
from typing import Any, NamedTuple

import cv2
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

from edgecaps_runtime.analytics.zones import Zone
from edgecaps_runtime.imaging.drawing import draw_boxes, enlarged
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.types import Result, TrackedObject
from edgecaps_runtime.web.metrics import STALE_SECONDS, LoopCollector, is_up

MAX_TRACKS_SHOWN = 100


class Reply(NamedTuple):
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    status: HTTPStatus = HTTPStatus.OK


class Site:
    def __init__(self, stats: Stats, zones: Sequence[Zone]) -> None:
        self.latest: dict[int, Result] = {}
        self._stats, self._zones = stats, zones
        self._registry = CollectorRegistry()
        self._registry.register(LoopCollector(stats))
        ProcessCollector(registry=self._registry)

    def answer(self, path: str, query: dict[str, str]) -> Reply:
        if path == "/":
            return Reply((files("edgecaps_runtime.web") / "page.html").read_bytes(), "text/html; charset=utf-8")
        if path == "/state.json":
            return Reply(json.dumps(self._state()).encode(), "application/json")
        if path == "/metrics":
            return Reply(generate_latest(self._registry), CONTENT_TYPE_LATEST)
        if path == "/healthz":
            return self._health()
        by_number = {str(number): result for number, result in self.latest.copy().items()}
        if path == "/frame.jpg" and (result := by_number.get(query.get("source", "0"))):
            picture = result.frame.image.copy()
            draw_boxes(picture, result, self._zones)
            return Reply(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes(), "image/jpeg")
        return Reply(b"Not found\n", status=HTTPStatus.NOT_FOUND)

    def _is_current(self, number: int) -> bool:
        """The source gives frames, and the loop is getting through them."""
        result = self.latest.get(number)
        is_fresh = result is not None and time.monotonic() - result.frame.captured < STALE_SECONDS
        return is_fresh and is_up(self._stats.feeds[number])

    def _health(self) -> Reply:
        down = [str(n) for n, feed in enumerate(self._stats.feeds) if not feed.ended and not self._is_current(n)]
        if down:
            return Reply(f"no frames from source {', '.join(down)}\n".encode(), status=HTTPStatus.SERVICE_UNAVAILABLE)
        return Reply(b"ok\n")

    def _state(self) -> dict[str, Any]:
        sources = []
        for number, feed in enumerate(self._stats.feeds):
            result = self.latest[number] if self._is_current(number) else None
            sources.append(
                {
                    "name": feed.source.name,
                    "up": result is not None,
                    "dropped": feed.dropped,
                    "objects": [_with_crop(found) for found in result.objects[:MAX_TRACKS_SHOWN]] if result else [],
                    "readings": result.readings if result else {},
                }
            )
        return {"fps": self._stats.recent_fps(), "latency_ms": self._stats.recent_latency_ms(), "sources": sources}


def _with_crop(found: TrackedObject) -> dict[str, Any]:
    png = b"" if found.crop is None else cv2.imencode(".png", enlarged(found.crop))[1].tobytes()
    return found.to_json() | {"crop": "data:image/png;base64," + base64.b64encode(png).decode()}
