"""The page on which a random sample of a history's crossings is confirmed or corrected."""

import sqlite3
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from flask import Flask, Response, abort, render_template, request
from pydantic import BaseModel, Field, StringConstraints

from edgecaps.text import plain_name
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.checks import MAX_ID, Verdict, checked_between, draw_sample, picture_of, statement
from edgecaps_runtime.history.database import transaction
from edgecaps_runtime.imaging.crop_files import REJECTED
from edgecaps_runtime.system.times import local_text
from edgecaps_runtime.web.server import new_app, unframed

MAX_SAMPLE = 10_000  # gives a 95% confidence interval of at most one percentage point to each side

_CROSSING = """
SELECT time, camera, name, direction, crossings.label FROM crossings JOIN pictures ON crossing = crossings.id
WHERE crossings.id = ? AND crossings.id NOT IN (SELECT crossing FROM checks)
"""
_LABELS = "SELECT label FROM quarter_hours UNION SELECT value FROM runs, json_each(classes)"


class _Crossing(BaseModel):
    crossing: Annotated[int, Field(ge=0, le=MAX_ID)]


class _Check(_Crossing):
    verdict: Verdict
    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)] | None = None


class CrossingsSite:
    """The page's URL routes. The sample's order is drawn once, so that reloading cannot skip a difficult crossing."""

    def __init__(self, history: Path) -> None:
        self._history = history
        self._checked: list[int] = []
        with transaction(history, writes=True) as database:
            self._sample = draw_sample(database, MAX_SAMPLE)
            self._labels = {label for (label,) in database.execute(_LABELS)} - {REJECTED}
            if not self._sample and not checked_between(database):
                raise UserError(
                    f"{history} holds no crossing with a picture. Count with a line, and without --max-pictures-mb 0."
                )

    def app(self) -> Flask:
        app = new_app(__package__)
        app.add_url_rule("/", "page", lambda: unframed(render_template("crossings.html")))
        app.add_url_rule("/next.json", view_func=self._next)
        app.add_url_rule("/crossing.jpg", view_func=self._picture)
        app.add_url_rule("/check", view_func=self._check, methods=["POST"])
        app.add_url_rule("/undo", view_func=self._undo, methods=["POST"])
        return app

    def _next(self) -> dict[str, Any]:
        with transaction(self._history) as database:
            crossing = next(filter(None, (_unchecked(database, one) for one in self._sample)), None)
            checked = checked_between(database)
            labels = self._all_labels(database)
        evidence = statement(checked) if checked else []
        last = self._checked[-1] if self._checked else None
        return {"crossing": crossing, "labels": labels, "evidence": evidence, "last_checked": last}

    def _all_labels(self, database: sqlite3.Connection) -> list[str]:
        typed = {label for (label,) in database.execute("SELECT label FROM checks WHERE label IS NOT NULL")}
        return sorted(self._labels | typed)

    def _picture(self) -> Response:
        with transaction(self._history) as database:
            jpeg = picture_of(database, request.args.get("id", 0, int))
        return Response(jpeg or abort(HTTPStatus.NOT_FOUND), mimetype="image/jpeg")

    def _check(self) -> dict[str, Any]:
        asked = _Check.model_validate_json(request.data)
        if (asked.verdict == "object") != bool(asked.label):
            raise UserError("An object needs its class, and nothing else has one.")
        with transaction(self._history, writes=True) as database:
            if not _unchecked(database, asked.crossing):
                raise UserError("That crossing was checked in another tab, or has been replaced by a later run.")
            label = _known_spelling(asked.label, self._all_labels(database)) if asked.label else None
            database.execute("INSERT INTO checks VALUES (?, ?, ?)", (asked.crossing, asked.verdict, label))
        self._checked.append(asked.crossing)
        return self._next()

    def _undo(self) -> dict[str, Any]:
        crossing = _Crossing.model_validate_json(request.data).crossing
        with transaction(self._history, writes=True) as database:
            database.execute("DELETE FROM checks WHERE crossing = ?", (crossing,))
        self._sample = [crossing, *self._sample]
        self._checked = [one for one in self._checked if one != crossing]
        return self._next()


def _known_spelling(label: str, known: list[str]) -> str:
    if label in known:
        return label
    return next((other for other in known if plain_name(other) == plain_name(label)), label)


def _unchecked(database: sqlite3.Connection, crossing: int) -> dict[str, Any] | None:
    row = database.execute(_CROSSING, (crossing,)).fetchone()
    if not row:
        return None
    seconds, camera, name, direction, label = row
    time = local_text(seconds)[:19].replace("T", " ")
    return {"time": time, "camera": camera, "name": name, "direction": direction, "label": label, "id": crossing}
