"""The rows of `edgecaps report`: a history's counts and coverage in each interval, and their summary."""

import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.reports.counts import Report, Table, by_label, with_names
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.checks import checked_between, statement
from edgecaps_runtime.history.clock import EARLIEST
from edgecaps_runtime.history.counts import NO_LINE, Counted, counts_between, movements_between
from edgecaps_runtime.history.coverage import Place, Span, shares_covered, spans_of
from edgecaps_runtime.history.database import QUARTER_HOUR, transaction
from edgecaps_runtime.history.intervals import HOUR, edges_around
from edgecaps_runtime.history.views import Views, latest_views
from edgecaps_runtime.system.times import local_text
from edgecaps_runtime.types import UNKNOWN

log = logging.getLogger(__name__)

Spans = Mapping[Place, list[Span]]

MAX_ROWS = 5_000_000


@dataclass(frozen=True)
class Intervals:
    seconds: int
    zone: tzinfo | None
    start: int | None  # --from and --to in Unix time, which shorten the first and the last interval
    end: int | None

    def edges(self, spans: Spans) -> list[int]:
        first = min(own[0][0] for own in spans.values())
        last = max(span[1] for own in spans.values() for span in own)
        start = self.start or first
        end = self.end or last
        if start >= end:
            held = f"{local_text(first, self.zone)} to {local_text(last, self.zone)}"
            raise UserError(f"--from and --to leave no time to report on. The history runs from {held}.")
        _check_size((end - start) / self.seconds * len(spans))
        edges = edges_around(start, self.end or last - 1e-3, self.seconds, self.zone)
        return [self.start or edges[0], *edges[1:-1], self.end or edges[-1]]


def read_report(history: Path, intervals: Intervals, *, movements: bool, movement_tables: bool) -> Report:
    with transaction(history) as database:
        spans = spans_of(database)
        if not spans:
            raise UserError(f"{history} holds no counts. Give `run` a --config with a line or a zone.")
        periods = _periods(spans, intervals, history)
        rows = []
        for edges in periods:
            rows += _rows(database, spans, edges, intervals.zone, movements=movements)
        checked = checked_between(database, periods[0][0], periods[-1][-1])
        views = latest_views(database)
        tables = _tables(database, spans, [periods[0][0], periods[-1][-1]], intervals.zone, views, movement_tables)
    return Report(rows, statement(checked, intervals.zone) if checked else [], views, tables)


def _tables(
    database: sqlite3.Connection, spans: Spans, period: list[int], zone: tzinfo | None, views: Views, movements: bool
) -> dict[str, list[Table]]:
    """Returns each camera's tables, of the whole period and then of its peak hour."""
    rows_in = cache(lambda *edges: with_names(_rows(database, spans, list(edges), zone, movements=False), views))
    moved_in = cache(lambda *edges: movements_between(database, edges))

    def tables(camera: str, title: str, edges: list[int], remark: str = "") -> Iterator[Table]:
        headings, lines = by_label([row for row in rows_in(*edges) if row["camera"] == camera])
        note = f"From {' to '.join(local_text(edge, zone).replace('T', ' ') for edge in edges)}.{remark}"
        yield title, note, headings[2:], [line[2:] for line in lines]
        names = sorted(name for own, name, direction in spans if (own, direction) == (camera, "in"))
        if movements and len(names) > 1:
            yield _movement_table(f"{title}: movements", moved_in(*edges), camera, names)

    by_camera = {camera: list(tables(camera, "Totals", period)) for camera in sorted({place[0] for place in spans})}
    peaks = _peak_hours(database, *period)
    for camera, own in by_camera.items():
        if camera in peaks:
            start, factor = peaks[camera]
            own += tables(camera, "Peak hour", [start, start + HOUR], f" The peak hour factor is {factor:.2f}.")
        else:
            own.append(("Peak hour", "There is none, since the report is under an hour or has no counts.", [], []))
    return by_camera


def _peak_hours(database: sqlite3.Connection, start: int, end: int) -> dict[str, tuple[int, float]]:
    """Returns the start of each camera's busiest four quarter hours in a row, and their peak hour factor."""
    edges = range(start + -start % QUARTER_HOUR, end + 1, QUARTER_HOUR)
    if len(edges) < 5:
        return {}
    by_camera: dict[str, Counter[int]] = defaultdict(Counter)
    for (quarter, camera, *_), count in counts_between(database, edges).items():
        by_camera[camera][quarter] += count
    peaks = {}
    for camera, counts in by_camera.items():
        firsts = sorted({min(quarter, len(edges) - 5) for quarter in counts})
        hours = {edges[first]: [counts[first + later] for later in range(4)] for first in firsts}
        began, quarters = max(hours.items(), key=lambda hour: sum(hour[1]))
        peaks[camera] = began, sum(quarters) / (4 * max(quarters))
    return peaks


def _movement_table(title: str, moved: Counted, camera: str, names: list[str]) -> Table:
    totals = Counter[tuple[str, str, str]]()
    for key, count in moved.items():
        totals[key[1:4]] += count
    counts = [[totals[camera, origin, destination] for destination in [*names, NO_LINE]] for origin in names]
    lines = [[origin, *own, sum(own)] for origin, own in zip(names, counts, strict=True)]
    note = "Each object counts once, from the first line that it crossed to the last."
    return title, note, ["from", *(f"to {name}" for name in names), "only this line", "total"], lines


def _periods(spans: Spans, intervals: Intervals, history: Path) -> list[list[int]]:
    """Counts from a clock that was never set get edges of their own, without the empty decades after them."""
    unset = defaultdict(list)
    dated = defaultdict(list)
    for place, own in spans.items():
        for span in own:
            if span[0] < EARLIEST:
                unset[place].append(span)
            else:
                dated[place].append(span)
    if intervals.start or not (unset and dated):
        return [intervals.edges(spans)]
    log.warning("Some counts are from before the clock was set. To remove those: edgecaps forget %s", history)
    return [replace(intervals, end=None).edges(unset), intervals.edges(dated)]


def _check_size(rows: float) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"That is past the limit of {MAX_ROWS:,} rows. Give a longer --interval, or --from and --to.")


def _rows(
    database: sqlite3.Connection, spans: Spans, edges: list[int], zone: tzinfo | None, *, movements: bool
) -> list[dict[str, Any]]:
    """Every interval has the same rows, so an interval without traffic shows zeros."""
    counted = movements_between(database, edges) if movements else counts_between(database, edges)
    counted = Counted({key: count for key, count in counted.items() if key[3] != NO_LINE})
    series = _series(counted, [] if movements else list(spans))
    _check_size(len(series) * (len(edges) - 1))
    shares = {place[:2]: shares_covered(own, edges) for place, own in spans.items()}
    unwatched = shares_covered([], edges)
    coverage = {}
    for camera, name, other, _ in series:
        share = shares.get((camera, name), unwatched)
        if movements:  # Both lines must have been watched.
            share = share.clip(max=shares.get((camera, other), unwatched))
        # It is rounded down, so that a short outage does not show as full coverage.
        coverage[camera, name, other] = (np.floor(1000 * share + 1e-3) / 1000).tolist()
    keys = ("camera", "from", "to", "label") if movements else ("camera", "name", "direction", "label")
    times = [local_text(edge, zone) for edge in edges]
    return [
        {
            "start": times[interval],
            "end": times[interval + 1],
            **dict(zip(keys, one, strict=True)),
            "count": counted.get((interval, *one), 0),
            "coverage": coverage[one[:3]][interval],
        }
        for interval in range(len(edges) - 1)
        for one in series
    ]


def _series(counted: Counted, watched: Sequence[Place]) -> list[tuple[str, str, str, str]]:
    """Pairs each place with every label that its camera has counted.

    A place is a camera, the name of a line or a zone, and a direction. With --movements, it is a camera and two lines.
    """
    labels = defaultdict(set)
    places = set(watched)
    for _, camera, name, direction, label in counted:
        labels[camera].add(label)
        places.add((camera, name, direction))
    return [(*place, label) for place in sorted(places) for label in sorted(labels[place[0]] or {UNKNOWN})]
