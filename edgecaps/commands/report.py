"""`edgecaps report`: prints or writes a history's counts by interval."""

import math
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import Field

from edgecaps.commands.printing import print_json, print_table
from edgecaps.options.base import CommandOptions, File, Flag, HistoryFile, Text
from edgecaps.options.times import WrittenMoment, seconds_of, with_zone
from edgecaps.progress import console
from edgecaps.protected import check_outputs
from edgecaps.reports.count_rows import Intervals, read_report
from edgecaps.reports.counts import WRITERS, Report, by_label, with_names
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable, set_aside

MAX_SHEET_ROWS = 2**20 - 1
MAX_TABLE_LINES = 5000


class ReportOptions(CommandOptions):
    history: HistoryFile
    interval: Annotated[Text, Flag("The time that each row covers, such as 15s, 15m, 1h, 1d or 1w.", "LENGTH")] = "15m"
    start: Annotated[
        WrittenMoment | None,
        Field(alias="from"),
        Flag("When the report starts, such as 2026-03-14T08:00. Default: the start of the history.", "TIME"),
    ] = None
    end: Annotated[
        WrittenMoment | None,
        Field(alias="to"),
        Flag("When the report ends. This time itself is not included. Default: the end of the history.", "TIME"),
    ] = None
    timezone: Annotated[Text | None, Flag("A time zone such as Europe/Berlin. Default: this machine's.", "ZONE")] = None
    movements: Annotated[bool, Flag("Count each track by the first and the last line that it crossed.")] = False
    out: Annotated[File | None, Flag("Write to this .csv, .xlsx, .html or .json file, not the screen.", "FILE")] = None
    overwrite: Annotated[bool, Flag("Replace the --out file. Otherwise it is kept under a timestamped name.")] = False


def report(history: str | Path, **options: Any) -> list[dict[str, Any]]:
    """Returns what `edgecaps report --json` prints. `options` are the command's flags, with `from_` for `--from`."""
    flags = {name.removesuffix("_"): value for name, value in options.items()}
    return _report(ReportOptions.parse(history=history, **flags)).rows


def _report(options: ReportOptions) -> Report:
    zone = _zone(options.timezone)
    seconds = seconds_of(options.interval)
    out = options.out
    if out:
        if out.suffix.lower() not in WRITERS:
            raise UserError(f"Cannot write a report to {out}. End its name with one of: {', '.join(WRITERS)}")
        check_outputs([out], [options.history])
        check_writable(out)
    start = _unix_time(options.start, zone, "--from")
    end = _unix_time(options.end, zone, "--to")
    tabled = out.suffix.lower() in {".xlsx", ".html"} if out else options.movements  # These read every crossing.
    intervals = Intervals(seconds, zone, start, end)
    made = read_report(options.history, intervals, movements=options.movements, movement_tables=tabled)
    if out:
        if out.suffix.lower() == ".xlsx" and len(made.rows) > MAX_SHEET_ROWS:
            raise UserError(
                f"{len(made.rows):,} rows do not fit in a sheet. Give a longer --interval, or write a .csv."
            )
        if not options.overwrite:
            set_aside(out)
        WRITERS[out.suffix.lower()](out, made)
    return made


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise UserError(f"There is no time zone {name!r}. Give one such as Europe/Berlin or UTC.") from None


def _unix_time(moment: datetime | None, zone: tzinfo | None, flag: str) -> int | None:
    try:
        return math.floor(with_zone(moment, zone).timestamp()) if moment else None
    except ValueError as error:
        raise UserError(f"{flag} cannot be {moment}: {error}.") from None


def command(options: ReportOptions) -> None:
    """The counts are broken down by time interval, line, direction and class. `edgecaps run --history` writes the
    history file.
    """
    rows, evidence, views, tables = _report(options)
    if options.as_json:
        print_json(rows)
    elif options.out:
        print(f"Wrote {len(rows):,} rows to {options.out}")
    else:
        headings, lines = by_label(with_names(rows, views))
        if len(lines) > MAX_TABLE_LINES:
            raise UserError(
                f"{len(lines):,} lines are too many to print. Give --out FILE.csv, a longer --interval or --from."
            )
        print_table(headings, ([*line[:-1], f"{line[-1]:.1%}"] for line in lines), text_columns=4)
        for camera, own in tables.items():
            for title, note, headings, lines in own:
                print(f"\n{camera}. {title}. {note}")
                cells = ([f"{cell:.1%}" if isinstance(cell, float) else cell for cell in line] for line in lines)
                print_table(headings, cells)
    if evidence:
        show = console.print if options.as_json else print  # With --json, standard output holds nothing else.
        show(" ".join(evidence))
