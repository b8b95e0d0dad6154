"""The live page's routes. Pictures are drawn when they are asked for, so an unwatched page costs nothing."""

import base64
import math
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import cv2
from flask import Response, render_template, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

from edgecaps_runtime.analytics.zones import Regions
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.sinks.drawing import draw_boxes, enlarged
from edgecaps_runtime.sources.feeds import STALE_SECONDS
from edgecaps_runtime.types import Result, TrackedObject
from edgecaps_runtime.web.metrics import CountCollector, LoopCollector
from edgecaps_runtime.web.server import WebServer, new_app, plain

MAX_TRACKS_SHOWN = 100
LATE_SECONDS, LATE_FRAMES = 1.0, 3  # whichever is longer
NARROWEST, LARGEST_SIDE = 160, 2000  # of a picture that is resized
FAREWELL_SECONDS = 2.5  # a page asks at least this often


class LivePage:
    def __init__(self, address: str, token: str | None, stats: Stats, regions: Sequence[Regions]) -> None:
        self._server, self._stats, self._regions = WebServer(address, token), stats, regions
        self._latest: dict[int, Result] = {}
        self._pictures: dict[int, Result] = {}  # the same, but never a closing one, which has no objects
        self._asked_at, self._closed_at = -math.inf, math.inf
        self._registry = CollectorRegistry()
        self._registry.register(LoopCollector(stats))
        self._registry.register(CountCollector(self._latest))
        ProcessCollector(registry=self._registry)
        app = new_app(__package__)
        app.add_url_rule("/", "page", lambda: render_template("live.html"))
        app.add_url_rule("/state.json", view_func=self._state)
        app.add_url_rule("/frame.jpg", view_func=self._picture)
        app.add_url_rule("/metrics", view_func=self._metrics)
        app.add_url_rule("/healthz", view_func=self._health)
        self._server.start(app)

    def write(self, result: Result) -> None:
        self._latest[result.frame.source] = result
        if not result.closing:
            self._pictures[result.frame.source] = result

    def close(self) -> None:
        """A page that is open gets the last counts, and learns that the run has ended."""
        self._closed_at = time.monotonic()
        while time.monotonic() - self._asked_at < FAREWELL_SECONDS and self._asked_at < self._closed_at + 0.3:
            time.sleep(0.05)
        self._server.close()

    def _metrics(self) -> Response:
        return Response(generate_latest(self._registry), content_type=CONTENT_TYPE_LATEST)

    def _picture(self) -> Response:
        number = request.args.get("source", "0")
        if not (result := {str(own): result for own, result in self._pictures.copy().items()}.get(number)):
            return plain("Not found", HTTPStatus.NOT_FOUND)
        image = result.frame.image
        width, height = size_of(image)
        wanted = request.args.get("width", 0, int)  # the page's own, so that the lettering is readable on it
        scale = min(max(wanted, NARROWEST) / width, LARGEST_SIDE / max(width, height)) if wanted else 1
        size = round(scale * width) or 1, round(scale * height) or 1
        picture = cv2.resize(image, size, interpolation=cv2.INTER_NEAREST if scale > 2 else cv2.INTER_LINEAR)
        draw_boxes(picture, result, self._regions[result.frame.source], scale=scale, numbers=True)
        return Response(
            cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes(), mimetype="image/jpeg"
        )

    def _age(self, number: int) -> float:
        result = self._latest.get(number)
        return time.monotonic() - result.frame.captured if result else math.inf

    def _is_current(self, number: int) -> bool:
        """The source gives frames, and the loop is getting through them."""
        return self._age(number) < STALE_SECONDS and self._stats.feeds[number].is_up

    def _health(self) -> Response:
        down = [str(n) for n, feed in enumerate(self._stats.feeds) if not feed.ended and not self._is_current(n)]
        if down:
            return plain(f"no frames from source {', '.join(down)}", HTTPStatus.SERVICE_UNAVAILABLE)
        return plain("ok")

    def _status(self, number: int) -> str:
        feed, result = self._stats.feeds[number], self._latest.get(number)
        if self._closed_at < math.inf or (feed.ended and not feed.ready):
            return "ended" if feed.ended and not feed.source.live and not feed.problem else "stopped"
        if feed.problem or not result:
            return "down" if feed.problem else "connecting"
        if self._age(number) < max(LATE_SECONDS, LATE_FRAMES / result.frame.fps):
            return "live"
        return "hung" if feed.ready else "stalled"

    def _state(self) -> dict[str, Any]:
        self._asked_at, stats = time.monotonic(), self._stats
        sources = list(map(self._source, range(len(stats.feeds))))
        return {"fps": stats.total_fps(), "latency_ms": stats.recent_latency_ms(), "sources": sources}

    def _source(self, number: int) -> dict[str, Any]:
        feed, last, regions = self._stats.feeds[number], self._latest.get(number), self._regions[number]
        result = last if self._is_current(number) else None
        return {
            "name": feed.source.name,
            "up": result is not None,
            "status": self._status(number),
            "fps": self._stats.recent_fps(number),
            "dropped": feed.dropped,
            "size": last and size_of(last.frame.image),
            "objects": [_with_crop(found) for found in result.objects[:MAX_TRACKS_SHOWN]] if result else [],
            "readings": result.readings if result else {},
            "values": result.values if result else {},
            "units": {zone.name: zone.reading.unit for zone in regions.zones if zone.reading},
            "counts": last.counts if last else {},
            "names": [*(line.name for line in regions.lines), *(zone.name for zone in regions.zones)],
        }


def _with_crop(found: TrackedObject) -> dict[str, Any]:
    png = b"" if found.crop is None else cv2.imencode(".png", enlarged(found.crop))[1].tobytes()
    return found.to_json() | {"crop": "data:image/png;base64," + base64.b64encode(png).decode()}
