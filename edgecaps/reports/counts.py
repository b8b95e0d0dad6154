"""The files of `edgecaps report --out`."""

import codecs
import io
import itertools
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from edgecaps_runtime.formats.csv import as_csv, as_text
from edgecaps_runtime.history.views import Views
from edgecaps_runtime.system.files import write_bytes

Rows = Sequence[dict[str, Any]]
Table = tuple[str, str, list[str], list[list[Any]]]  # a title, a note, headings, and lines in which a float is a share

MAX_PAGE_ROWS = 5000
MAX_PLOTS = 24
# The columns of a report without rows, which only --movements can produce.
_NO_ROWS = ["start", "end", "camera", "from", "to", "label", "count", "coverage"]
_PLACE = slice(2, 5)  # The columns after start and end say where a row was counted.


class Report(NamedTuple):
    rows: list[dict[str, Any]]
    evidence: list[str]  # sentences on the accuracy of the counts that a person checked in `edgecaps review`, if any
    views: Views
    tables: dict[str, list[Table]]  # by camera


def with_names(rows: Rows, views: Views) -> Rows:
    """Returns the rows with the names that the config gave to their directions."""
    names = {(camera, line): own for camera, view in views.items() for line, own in view["directions"].items()}
    pairs = ((row, names.get((row["camera"], row.get("name")), {}).get(row.get("direction"))) for row in rows)
    return [row | {"direction": name} if name else row for row, name in pairs]


def by_label(rows: Rows) -> tuple[list[str], list[list[Any]]]:
    """Returns the headings and the rows of a readable table, with one column for each label."""
    labels = sorted({row["label"] for row in rows})
    keys = ["start", *_columns(rows)[_PLACE]]
    lines = []
    for values, group in itertools.groupby(rows, lambda row: [row[key] for key in keys]):
        row_of = {row["label"]: row for row in group}
        counts = [row_of[label]["count"] if label in row_of else 0 for label in labels]
        coverage = next(iter(row_of.values()))["coverage"]
        lines.append([*values, *counts, sum(counts), coverage])
    return [*keys, *labels, "total", "coverage"], lines


def _columns(rows: Rows) -> list[str]:
    return list(rows[0]) if rows else _NO_ROWS


def _write_csv(path: Path, report: Report) -> None:
    rows = report.rows
    lines = ([as_text(value) if isinstance(value, str) else value for value in row.values()] for row in rows)
    write_bytes(path, codecs.BOM_UTF8 + as_csv(itertools.chain([_columns(rows)], lines)))


def _write_xlsx(path: Path, report: Report) -> None:
    """The first sheet is as the CSV. The second has a column for each label, and times that can be calculated with."""
    import xlsxwriter

    rows = report.rows
    headings, lines = by_label(with_names(rows, report.views))
    places, totals = _by_place(lines)
    sheets: dict[str, tuple[list[str], Iterable[list[Any]]]] = {
        "counts": (_columns(rows), (list(row.values()) for row in rows)),
        "by label": (headings, ([_naive_datetime(start), *rest] for start, *rest in lines)),
    }
    if report.evidence:
        sheets["checks"] = ["checks"], ([sentence] for sentence in report.evidence)
    sheets["by line"] = ["start", *places], totals
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm:ss", "constant_memory": True}) as book:
        for title, (names, content) in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.add_write_handler(str, type(sheet).write_string)  # No name may become a formula or a link.
            sheet.set_column(0, 1, 25)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, names, book.add_format({"bold": True}))
            for number, line in enumerate(content, 1):
                sheet.write_row(number, 0, line)
        _add_summary(book, report, len(places), len(totals))
    write_bytes(path, file.getvalue())


def _by_place(lines: list[list[Any]]) -> tuple[list[str], list[list[Any]]]:
    """Returns the first places, and each interval's start and totals at those. A total without coverage is blank."""
    totals: dict[str, dict[str, int | None]] = defaultdict(dict)
    for start, *place, total, coverage in ([*line[:4], *line[-2:]] for line in lines):
        totals[start][", ".join(place)] = total if total or coverage else None
    places = list(dict.fromkeys(place for own in totals.values() for place in own))[:MAX_PLOTS]
    return places, [[start[:19].replace("T", " "), *map(own.get, places)] for start, own in totals.items()]


def _add_summary(book: Any, report: Report, places: int, intervals: int) -> None:
    sheet = book.add_worksheet("summary")
    sheet.add_write_handler(str, type(sheet).write_string)
    sheet.set_column(0, 30, 15)
    sheet.fit_to_pages(1, 0)
    bold, percent = book.add_format({"bold": True}), book.add_format({"num_format": "0.0%"})
    numbers = itertools.count()
    for camera, tables in report.tables.items():
        for title, note, headings, lines in tables:
            sheet.write(next(numbers), 0, f"{camera}. {title}", bold)
            sheet.write(next(numbers), 0, note)
            sheet.write_row(next(numbers), 0, headings, bold)
            for line, number in zip([*lines, []], numbers, strict=False):
                for column, value in enumerate(line):
                    sheet.write(number, column, value, percent if isinstance(value, float) else None)
    if places:
        chart = book.add_chart({"type": "column", "subtype": "stacked"})
        for column in range(1, places + 1):
            times, values = (["by line", 1, own, intervals, own] for own in (0, column))
            chart.add_series({"name": ["by line", 0, column], "categories": times, "values": values, "gap": 30})
        sheet.insert_chart(next(numbers), 0, chart, {"x_scale": 1.8, "y_scale": 1.4})


def _naive_datetime(time: str) -> datetime:
    return datetime.fromisoformat(time).replace(tzinfo=None)


def _write_page(path: Path, report: Report) -> None:
    from edgecaps.reports.page import write_page

    rows = with_names(report.rows, report.views)
    rows_by_place = defaultdict(list)
    for row in rows:
        place = ", ".join(list(row.values())[_PLACE])
        rows_by_place[place].append(row)
    plots: dict[str, str] = {}
    for place in itertools.islice(rows_by_place, MAX_PLOTS):
        _draw(plots, place, rows_by_place[place])
    headings, lines = by_label(rows)
    table = {"headings": headings, "lines": lines, "most": MAX_PAGE_ROWS}
    write_page(path, "counts.html", places=len(rows_by_place), plots=plots, report=report, **table)


def _draw(plots: dict[str, str], title: str, rows: Rows) -> None:
    """Plots counts over time, stacked by label. Grey shading shows the share of each interval without coverage."""
    import numpy as np
    from matplotlib.ticker import MaxNLocator

    from edgecaps.reports.page import legend_label, plot

    labels = list(dict.fromkeys(row["label"] for row in rows))
    intervals = rows[:: len(labels)]
    counts = np.reshape([row["count"] for row in rows], (-1, len(labels)))
    tops = counts.cumsum(axis=1).T
    coverage = np.array([row["coverage"] for row in intervals])
    with plot(plots, title, "", "count", 3.0) as axes:
        for label, top, count in zip(labels, tops, counts.T, strict=True):
            axes.stairs(top, baseline=top - count, fill=True, label=legend_label(label))
        height = 1.05 * max(tops.max(), 1)
        if (coverage < 1).any():
            full = np.full(len(intervals), height)
            axes.stairs(full, baseline=height * coverage, fill=True, color="#e4e4e4", label="not covered", zorder=0)
        axes.set_ylim(0, height)
        ticks = range(0, len(intervals), math.ceil(len(intervals) / 5))
        axes.set_xticks(ticks, [intervals[tick]["start"][:19].replace("T", "\n") for tick in ticks], fontsize="small")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))


WRITERS: dict[str, Callable[[Path, Report], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
    ".html": _write_page,
    ".json": lambda path, report: write_bytes(path, json.dumps(report.rows).encode()),
}
