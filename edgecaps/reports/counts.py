"""The writers of the files of `edgecaps report --out`."""

import codecs
import io
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from edgecaps_runtime.formats.csv import as_csv, as_text
from edgecaps_runtime.system.files import write_bytes

Rows = Sequence[dict[str, Any]]

MAX_PAGE_ROWS, MAX_PAGE_PLOTS = 5000, 24
# These columns are for a report without rows, which only --movements can produce.
_NO_ROWS = ["start", "end", "camera", "from", "to", "label", "count", "coverage"]


class Report(NamedTuple):
    rows: list[dict[str, Any]]
    # These sentences give the accuracy that a person found by checking a sample of the counts in `edgecaps review`.
    # There are none if nothing was checked.
    evidence: list[str]


def by_label(rows: Rows) -> tuple[list[str], list[list[Any]]]:
    """Returns the headings and the rows of a readable table, with one column for each label."""
    labels, keys = sorted({row["label"] for row in rows}), _columns(rows)[2:5]
    lines = []
    for (start, *place), own in itertools.groupby(rows, lambda row: [row[key] for key in ("start", *keys)]):
        counts = {row["label"]: row for row in own}
        amounts = [counts[label]["count"] if label in counts else 0 for label in labels]
        lines.append([start, *place, *amounts, sum(amounts), next(iter(counts.values()))["coverage"]])
    return ["start", *keys, *labels, "total", "coverage"], lines


def _columns(rows: Rows) -> list[str]:
    return list(rows[0]) if rows else _NO_ROWS


def _write_csv(path: Path, report: Report) -> None:
    rows = report.rows
    lines = ([as_text(value) if isinstance(value, str) else value for value in row.values()] for row in rows)
    write_bytes(path, codecs.BOM_UTF8 + as_csv(itertools.chain([_columns(rows)], lines)))


def _write_xlsx(path: Path, report: Report) -> None:
    """Writes a workbook.

    The first sheet has the same rows as the CSV. The second has a column for each label, and times that a spreadsheet
    can calculate with.
    """
    import xlsxwriter

    rows = report.rows
    headings, lines = by_label(rows)
    sheets = {
        "counts": (_columns(rows), (list(row.values()) for row in rows)),
        "by label": (headings, ([_naive_datetime(start), *rest] for start, *rest in lines)),
    }
    if report.evidence:
        sheets["checks"] = ["checks"], ([sentence] for sentence in report.evidence)
    file, options = io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm:ss", "constant_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        for title, (names, content) in sheets.items():
            sheet = book.add_worksheet(title)
            # Strings are written as plain text, so that no name becomes a formula or a link.
            sheet.add_write_handler(str, type(sheet).write_string)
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

    rows, places, plots = report.rows, defaultdict(list), dict[str, str]()
    for row in rows:
        places[", ".join(list(row.values())[2:5])].append(row)
    for title, own in itertools.islice(places.items(), MAX_PAGE_PLOTS):
        _draw(plots, title, own)
    totals = {title: Counter[str]() for title in places}
    for title, own in places.items():
        for row in own:
            totals[title][row["label"]] += row["count"]
    headings, lines = by_label(rows)
    period = f"{rows[0]['start']} to {rows[-1]['end']}" if rows else ""
    table = {"headings": headings, "lines": lines, "most": MAX_PAGE_ROWS}
    write_page(path, "counts.html", period=period, totals=totals, plots=plots, evidence=report.evidence, **table)


def _draw(plots: dict[str, str], title: str, rows: Rows) -> None:
    """Plots counts over time, stacked by label. Grey shading shows the share of each interval without coverage."""
    import numpy as np
    from matplotlib.ticker import MaxNLocator

    from edgecaps.reports.page import plot

    labels = list(dict.fromkeys(row["label"] for row in rows))
    firsts, counts = rows[:: len(labels)], np.reshape([row["count"] for row in rows], (-1, len(labels)))
    tops, coverage = counts.cumsum(axis=1).T, np.array([row["coverage"] for row in firsts])
    with plot(plots, title, "", "count", 3.0) as axes:
        for label, top, count in zip(labels, tops, counts.T, strict=True):
            # The space is needed because Matplotlib hides a legend label that starts with an underscore.
            axes.stairs(top, baseline=top - count, fill=True, label=" " + label)
        height = 1.05 * max(tops.max(), 1)
        if (coverage < 1).any():
            full = np.full(len(firsts), height)
            axes.stairs(full, baseline=height * coverage, fill=True, color="#e4e4e4", label="not covered", zorder=0)
        axes.set_ylim(0, height)
        ticks = range(0, len(firsts), -(-len(firsts) // 5))
        axes.set_xticks(ticks, [firsts[at]["start"][:19].replace("T", "\n") for at in ticks], fontsize="small")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))


WRITERS: dict[str, Callable[[Path, Report], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
    ".html": _write_page,
    ".json": lambda path, report: write_bytes(path, json.dumps(report.rows).encode()),
}
