"""The live page's routes. Pictures are only drawn on request, so a page that nobody watches costs nothing."""

import math
import time
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, abort, render_template, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

from edgecaps.live.page.cameras import Cameras, jpeg_of
from edgecaps.live.page.editor import Editor
from edgecaps.live.page.edits import Addition, Change, OfSource, Target
from edgecaps.live.page.store import regions_text
from edgecaps.options.secrets import may_hold_secrets
from edgecaps_runtime.health import Health
from edgecaps_runtime.history.today import Today
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.web.metrics import Collector
from edgecaps_runtime.web.server import new_app, plain

MAX_REQUEST_BYTES = 2**16  # The largest edit is a zone of 200 corners.
MAX_POLL_SECONDS = 2.5  # An open page asks for the state at least this often.
_ONLY_REGIONS = "# These are only the lines and zones. Put them in your config, in place of those that it has.\n"


class LivePage:
    def __init__(self, stats: Stats, health: Health, editor: Editor, today: Today | None) -> None:
        self.cameras = Cameras(stats, health)
        self._stats = stats
        self._health = health
        self._editor = editor
        self._today = today
        self._asked_at = -math.inf
        self._registry = CollectorRegistry()
        self._registry.register(Collector(stats, health, self.cameras.latest))
        ProcessCollector(registry=self._registry)

    def app(self) -> Flask:
        app = new_app(__package__)
        app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
        app.add_url_rule("/", "page", lambda: render_template("live.html", has_history=bool(self._today)))
        app.add_url_rule("/state.json", view_func=self._state)
        app.add_url_rule("/frame.jpg", view_func=self._picture)
        app.add_url_rule("/metrics", view_func=self._metrics)
        app.add_url_rule("/healthz", view_func=self._problems)
        app.add_url_rule("/today.json", view_func=self._day)
        app.add_url_rule("/crossing.jpg", view_func=self._crossing)
        app.add_url_rule("/config.toml", view_func=self._download)
        app.add_url_rule("/<any(add, change, delete, restore):edit>", view_func=self._edit, methods=["POST"])
        return app

    def write(self, result: Result) -> None:
        self._editor.note_size(result.frame.source, size_of(result.frame.image))
        self.cameras.note(result)

    def close(self) -> None:
        self.cameras.have_stopped = True

    def wait_for_last_poll(self) -> None:
        """Waits until an open page has fetched the final counts and has seen that the run is over."""
        began = time.monotonic()
        while time.monotonic() - self._asked_at < MAX_POLL_SECONDS and self._asked_at < began + 0.3:
            time.sleep(0.05)

    def _metrics(self) -> Response:
        return Response(generate_latest(self._registry), content_type=CONTENT_TYPE_LATEST)

    def _problems(self) -> Response:
        if problems := self._health.problems():
            return plain("\n".join(problems), HTTPStatus.SERVICE_UNAVAILABLE)
        return plain("ok")

    def _state(self) -> dict[str, Any]:
        self._asked_at = time.monotonic()
        store = self._editor.store
        return {
            "fps": self._stats.total_fps(),
            "latency_ms": self._stats.recent_latency_ms(),
            "sources": [self.cameras.state(n, self._editor.regions(n)) for n in range(len(self._stats.feeds))],
            "output_problems": self._health.output_problems(),
            "config": store.path and store.path.name,
            "why_unsaved": store.why_unsaved,
            "download_is_partial": bool(store.why_unsaved) and may_hold_secrets(store.read()),
        }

    def _picture(self) -> Response:
        by_text = {str(source): result for source, result in self.cameras.shown.copy().items()}
        result = by_text.get(request.args.get("source", "0")) or abort(HTTPStatus.NOT_FOUND)
        with_regions = request.args.get("regions") != "0"  # The page draws them itself.
        jpeg = jpeg_of(result, request.args.get("width", 0, int), with_regions=with_regions)
        return Response(jpeg, mimetype="image/jpeg")

    def _day(self) -> dict[str, Any]:
        source = request.args.get("source", 0, int)
        if not (self._today and 0 <= source < len(self._stats.feeds)):
            abort(HTTPStatus.NOT_FOUND)
        if start := self._stats.feeds[source].start:
            shown = self.cameras.shown.get(source)
            clock = shown.frame.clock if shown else start.clock
        else:
            clock = time.time()
        return self._today.of(source, clock, self.cameras.renamed[source])

    def _crossing(self) -> Response:
        jpeg = self._today.picture(request.args.get("id", 0, int)) if self._today else None
        return Response(jpeg or abort(HTTPStatus.NOT_FOUND), mimetype="image/jpeg")

    def _download(self) -> Response:
        if not self._editor.store.why_unsaved:
            abort(HTTPStatus.NOT_FOUND)
        text = self._editor.store.read()
        if may_hold_secrets(text):  # Access to the page must not reveal the config's passwords.
            text = _ONLY_REGIONS + regions_text(self._editor.options)
        return Response(text, mimetype="application/toml", headers={"Content-Disposition": "attachment"})

    def _edit(self, edit: str) -> dict[str, Any]:
        if edit == "add":
            self._editor.add(Addition.model_validate_json(request.data))
        elif edit == "change":
            for source, renamed in self._editor.change(Change.model_validate_json(request.data)).items():
                self.cameras.rename(source, renamed)
        elif edit == "delete":
            self._editor.delete(Target.model_validate_json(request.data))
        else:
            self._editor.restore(OfSource.model_validate_json(request.data).source)
        return self._state()
