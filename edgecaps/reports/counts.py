"""The files of `edgecaps report --out`."""

import codecs
import io
import itertools
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from edgecaps_runtime.formats.csv import as_csv, as_text
from edgecaps_runtime.system.files import write_bytes

Rows = Sequence[dict[str, Any]]

MAX_PAGE_ROWS = 5000
MAX_PAGE_PLOTS = 24
# The columns of a report without rows, which only --movements can produce.
_NO_ROWS = ["start", "end", "camera", "from", "to", "label", "count", "coverage"]
_PLACE = slice(2, 5)  # The columns after start and end say where a row was counted.


class Report(NamedTuple):
    rows: list[dict[str, Any]]
    evidence: list[str]  # sentences on the accuracy of the counts that a person checked in `edgecaps review`, if any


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
    headings, lines = by_label(rows)
    sheets = {
        "counts": (_columns(rows), (list(row.values()) for row in rows)),
        "by label": (headings, ([_naive_datetime(start), *rest] for start, *rest in lines)),
    }
    if report.evidence:
        sheets["checks"] = ["checks"], ([sentence] for sentence in report.evidence)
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
    write_bytes(path, file.getvalue())


def _naive_datetime(time: str) -> datetime:
    return datetime.fromisoformat(time).replace(tzinfo=None)


def _write_page(path: Path, report: Report) -> None:
    from edgecaps.reports.page import write_page

    rows = report.rows
    rows_by_place = defaultdict(list)
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        place = ", ".join(list(row.values())[_PLACE])
        rows_by_place[place].append(row)
        totals[place][row["label"]] += row["count"]
    plots: dict[str, str] = {}
    for place in itertools.islice(rows_by_place, MAX_PAGE_PLOTS):
        _draw(plots, place, rows_by_place[place])
    headings, lines = by_label(rows)
    period = f"{rows[0]['start']} to {rows[-1]['end']}" if rows else ""
    table = {"headings": headings, "lines": lines, "most": MAX_PAGE_ROWS}
    write_page(path, "counts.html", period=period, totals=totals, plots=plots, evidence=report.evidence, **table)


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
