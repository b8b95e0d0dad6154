"""`edgecaps report`"""

import logging
import math
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import Field

from edgecaps.commands.printing import print_json, print_table
from edgecaps.options.base import CommandOptions, File, Flag, Text
from edgecaps.options.times import WrittenMoment, placed, seconds_of
from edgecaps.progress import console
from edgecaps.protected import check_outputs
from edgecaps.reports.counts import WRITERS, Report
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.checks import checked_between, statement
from edgecaps_runtime.history.clock import EARLIEST
from edgecaps_runtime.history.counts import Counted, counts_between, movements_between
from edgecaps_runtime.history.coverage import Place, Span, shares_covered, spans_of
from edgecaps_runtime.history.database import transaction
from edgecaps_runtime.history.intervals import edges_around
from edgecaps_runtime.system.files import check_writable, set_aside
from edgecaps_runtime.system.times import local_text
from edgecaps_runtime.types import UNKNOWN

log = logging.getLogger(__name__)

MAX_ROWS, MAX_SHEET_ROWS = 5_000_000, 2**20 - 1
MAX_TABLE_LINES = 5000


class ReportOptions(CommandOptions):
    history: Annotated[File, Flag("The history file that `edgecaps run --history` wrote.", "FILE.db", argument=True)]
    interval: Annotated[
        Text, Flag("The length of time that each row covers, such as 15s, 15m, 1h, 1d or 1w.", "LENGTH")
    ] = "15m"
    began: Annotated[
        WrittenMoment | None,
        Field(alias="from"),
        Flag("When the report starts, such as 2026-03-14T08:00. Default: the start of the history.", "TIME"),
    ] = None
    ended: Annotated[
        WrittenMoment | None,
        Field(alias="to"),
        Flag("When the report ends. This time itself is not included. Default: the end of the history.", "TIME"),
    ] = None
    timezone: Annotated[
        Text | None,
        Flag("The time zone of the report, such as Europe/Berlin. Default: this machine's time zone.", "ZONE"),
    ] = None
    movements: Annotated[
        bool,
        Flag(
            "Count origin-to-destination movements: each track is counted by the first and the last line that it "
            "crossed."
        ),
    ] = False
    out: Annotated[
        File | None, Flag("Write the report to this .csv, .xlsx, .html or .json file instead of printing it.", "FILE")
    ] = None
    overwrite: Annotated[
        bool, Flag("Replace the --out file if it exists. Otherwise the old file is kept, with a timestamp in its name.")
    ] = False


def report(history: str | Path, **options: Any) -> list[dict[str, Any]]:
    """Returns what `edgecaps report --json` prints. `options` are the command's flags, with `from_` for `--from`."""
    flags = {name.removesuffix("_"): value for name, value in options.items()}
    return make_report(ReportOptions.parse(history=history, **flags)).rows


def make_report(options: ReportOptions) -> Report:
    zone, seconds = _zone(options.timezone), seconds_of(options.interval)
    if out := options.out:
        if out.suffix.lower() not in WRITERS:
            raise UserError(f"Cannot write a report to {out}. End its name with one of: {', '.join(WRITERS)}")
        check_outputs([out], [options.history])
        check_writable(out)
    with transaction(options.history) as database:
        if not (spans := spans_of(database)):
            raise UserError(f"{options.history} holds no counts. Give `run` a --config with a line or a zone.")
        periods = _periods(spans, seconds, zone, options)
        rows = [row for edges in periods for row in _rows(database, spans, edges, zone, movements=options.movements)]
        checked = checked_between(database, periods[0][0], periods[-1][-1])
    made = Report(rows, statement(checked, zone) if checked else [])
    if out:
        if out.suffix.lower() == ".xlsx" and len(rows) > MAX_SHEET_ROWS:
            raise UserError(f"{len(rows):,} rows do not fit in a sheet. Give a longer --interval, or write a .csv.")
        if not options.overwrite:
            set_aside(out)
        WRITERS[out.suffix.lower()](out, made)
    return made


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise UserError(f"There is no time zone {name!r}. Give one such as Europe/Berlin or UTC.") from None


def _periods(
    spans: Mapping[Place, list[Span]], seconds: int, zone: tzinfo | None, options: ReportOptions
) -> list[list[int]]:
    """Counts from a clock that was never set get intervals of their own, without the empty decades after them."""
    unset = {place: early for place, own in spans.items() if (early := [one for one in own if one[0] < EARLIEST])}
    dated = {place: late for place, own in spans.items() if (late := [one for one in own if one[0] >= EARLIEST])}
    if not (unset and dated) or options.began:
        return [_edges(spans, seconds, zone, options)]
    log.warning("Some counts are from before the clock was set. To remove those: edgecaps forget %s", options.history)
    return [
        _edges(unset, seconds, zone, options.model_copy(update={"ended": None})),
        _edges(dated, seconds, zone, options),
    ]


def _edges(spans: Mapping[Place, list[Span]], seconds: int, zone: tzinfo | None, options: ReportOptions) -> list[int]:
    """Returns the boundaries of the report's intervals. --from and --to shorten the first and the last interval."""
    began, ended = _clock(options.began, zone, "--from"), _clock(options.ended, zone, "--to")
    first, last = min(own[0][0] for own in spans.values()), max(span[1] for own in spans.values() for span in own)
    if (began or first) >= (ended or last):
        held = f"{local_text(first, zone)} to {local_text(last, zone)}"
        raise UserError(f"--from and --to leave no time to report on. The history runs from {held}.")
    _check_size(((ended or last) - (began or first)) / seconds * len(spans))
    edges = edges_around(began or first, ended or last - 1e-3, seconds, zone)
    return [began or edges[0], *edges[1:-1], ended or edges[-1]]


def _clock(moment: datetime | None, zone: tzinfo | None, flag: str) -> int | None:
    try:
        return math.floor(placed(moment, zone).timestamp()) if moment else None
    except ValueError as error:
        raise UserError(f"{flag} cannot be {moment}: {error}.") from None


def _check_size(rows: float) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"That is past the limit of {MAX_ROWS:,} rows. Give a longer --interval, or --from and --to.")


def _rows(
    database: sqlite3.Connection,
    spans: Mapping[Place, list[Span]],
    edges: list[int],
    zone: tzinfo | None,
    *,
    movements: bool,
) -> list[dict[str, Any]]:
    """Returns the report's rows. Every interval has the same rows, so an interval without traffic shows zeros."""
    counted = (movements_between if movements else counts_between)(database, edges)
    series = _series(counted, [] if movements else list(spans))
    _check_size(len(series) * (len(edges) - 1))
    shares = {place[:2]: shares_covered(own, edges) for place, own in spans.items()}
    unwatched, times = shares_covered([], edges), [local_text(edge, zone) for edge in edges]
    coverage = {}
    for camera, name, other, _ in series:
        own = shares.get((camera, name), unwatched)
        own = own.clip(max=shares.get((camera, other), unwatched)) if movements else own
        # Coverage is the share of an interval during which edgecaps was counting. It is rounded down, so that a short
        # outage does not show as full coverage.
        coverage[camera, name, other] = (np.floor(1000 * own + 1e-3) / 1000).tolist()
    keys = ("camera", "from", "to", "label") if movements else ("camera", "name", "direction", "label")
    return [
        {
            "start": times[at],
            "end": times[at + 1],
            **dict(zip(keys, one, strict=True)),
            "count": counted.get((at, *one), 0),
            "coverage": coverage[one[:3]][at],
        }
        for at in range(len(edges) - 1)
        for one in series
    ]


def _series(counted: Counted, watched: Sequence[Place]) -> list[tuple[str, str, str, str]]:
    """Returns every combination of a place and a label that the place's camera has counted.

    A place is a camera, the name of a line or a zone, and a direction. With --movements, it is a camera and two lines.
    """
    labels, places = defaultdict(set), set(watched)
    for _, camera, name, direction, label in counted:
        labels[camera].add(label)
        places.add((camera, name, direction))
    return [(*place, label) for place in sorted(places) for label in sorted(labels[place[0]] or {UNKNOWN})]


def command(options: ReportOptions) -> None:
    """The counts are broken down by time interval, line, direction and class. `edgecaps run --history` writes the
    history file.
    """
    from edgecaps.reports.counts import by_label

    rows, evidence = make_report(options)
    if options.as_json:
        print_json(rows)
    elif options.out:
        print(f"Wrote {len(rows):,} rows to {options.out}")
    else:
        headings, lines = by_label(rows)
        if len(lines) > MAX_TABLE_LINES:
            raise UserError(
                f"{len(lines):,} lines are too many to print. Give --out FILE.csv, a longer --interval or --from."
            )
        print_table(headings, ([*line[:-1], f"{line[-1]:.1%}"] for line in lines), text_columns=4)
    if evidence:
        (console.print if options.as_json else print)(" ".join(evidence))
