"""MOTChallenge's gt.txt format.

The columns are frame, id, left, top, width and height. Three more columns may follow: a flag that is 0 for a box to
ignore, the class, and the visibility.
"""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edgecaps.data.dataset import class_name
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.types import Box

log = logging.getLogger(__name__)

MAX_MEGABYTES, MAX_VALUE = 512, 1e9
NO_ID = -1
_ROW = "frame,id,left,top,width,height,1,class,1"
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"(^|,)\d{1,3},\d{3}(\.\d*)?,")
_HEADINGS = "frame|fn", "id|track", "x|left", "y|top", "w", "h"


class TrueBox(NamedTuple):
    id: int
    box: Box
    label: str | None
    # If this is false, the box is an ignored region: a detection there is neither right nor wrong.
    counts: bool


@dataclass(frozen=True)
class Truth:
    # The keys are frame indices, which start at 0.
    frames: dict[int, list[TrueBox]]

    @property
    def has_ids(self) -> bool:
        return bool(self.frames) and all(
            true.id >= 0 for boxes in self.frames.values() for true in boxes if true.counts
        )


def read_truth(path: Path, names: list[str] | None, first: int = 1) -> Truth:
    """Reads a gt.txt file.

    Class n is named `names[n - 1]`, or by its number if there are no `names`. A frame number below `first` is an error.
    """
    frames: dict[int, list[TrueBox]] = defaultdict(list)
    rows = _rows(path)
    ten_has_classes = _is_visdrone([values for values in rows.values() if len(values) == 10])
    for line, values in rows.items():
        place = f"Line {line} of {path}"
        if values[0] < first:
            raise UserError(
                f"{place} is for frame {values[0]:g}, and MOTChallenge counts frames from 1. Add 1 to each."
            )
        boxes, true = frames[int(values[0]) - 1], _true_box(values, names, ten_has_classes, place)
        if true.counts and true.id != NO_ID and any(other.counts and other.id == true.id for other in boxes):
            raise UserError(f"{place} repeats the id {true.id} in its frame. Delete one of the two.")
        boxes.append(true)
    return Truth(dict(frames))


def _rows(path: Path) -> dict[int, list[float]]:
    """Returns the numbers on each line that holds a box, keyed by line number."""
    rows, skipped, suspects = dict[int, list[float]](), [], dict[int, int]()
    content = read_text(path, MAX_MEGABYTES)
    _check_decimal_marks(content, path)
    for line, text in enumerate(content.splitlines(), 1):
        cells = _cells(text)
        if cells and _NUMBER.fullmatch(cells[0]):
            rows[line] = _numbers(cells, f"Line {line} of {path}")
            if _THOUSANDS.search(",".join(cells[:7])):
                suspects.setdefault(len(cells), line)
        elif len(cells) >= len(_HEADINGS) and not text.startswith("#"):
            _check_headings(cells, f"Line {line} of {path}")
        elif cells and rows and not text.startswith("#"):
            skipped.append(str(line))
    if longer := [line for width, line in suspects.items() if width > min(map(len, rows.values()))]:
        raise UserError(f"Line {longer[0]} of {path} has more cells than others. Write 1031, not 1,031, in: {_ROW}")
    if skipped:
        log.warning("%s: lines that hold no box were passed over: %s.", path, some(skipped))
    return rows


def _check_decimal_marks(content: str, path: Path) -> None:
    """Refuses a file in which a number such as 1.012 or 1,012 could be a fraction or over a thousand.

    Only files delimited by semicolons or tabs are checked. The dot or comma is accepted as a decimal separator if
    another number in the file clearly uses it that way.
    """
    for mark in (r"\.", ",") if re.search(r"\d\"?[;\t]", content) else ():
        thousands = re.search(rf"(?<![\d.,])[1-9]{mark}\d{{3}}(?!\d)", content)
        if thousands and not re.search(rf"(?:\d\d|0){mark}\d|\d{mark}(?:\d\d?|\d{{4,}})(?!\d)", content):
            line, number = content.count("\n", 0, thousands.start()) + 1, thousands[0]
            raise UserError(
                f"Line {line} of {path} has {number}, which may be a fraction or over a thousand. "
                "Save it without thousands separators, or with two decimals."
            )


def _is_visdrone(rows: list[list[float]]) -> bool:
    """Returns whether ten-column rows are in VisDrone's format.

    VisDrone's rows end with a class, truncation and occlusion. MOT15's rows end with world coordinates, or with -1.
    """
    has_form = all(row[7] >= 0 and not row[7] % 1 and {*row[8:]} <= {-1, 0, 1, 2} for row in rows)
    return has_form and any(row[7] for row in rows)


def read_names(path: Path) -> list[str]:
    return [class_name(line) for line in read_text(path, 16).strip().splitlines()]


def _cells(text: str) -> list[str]:
    """Splits a line into cells.

    If the delimiter is not a comma, as with a semicolon or a tab, a comma is a decimal separator.
    """
    delimiter = next((mark for mark in ";\t|," if mark in text.strip()), None)
    cells = [
        cell.strip(" \t\xa0\u200b\ufeff\"'").replace(",", ".").replace("\u2212", "-") for cell in text.split(delimiter)
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _check_headings(cells: list[str], place: str) -> None:
    if not all(re.search(heading, cell.lower()) for heading, cell in zip(_HEADINGS, cells, strict=False)):
        raise UserError(f"{place} is neither a box nor MOTChallenge's headings. Its columns must be: {_ROW}")


def _numbers(cells: list[str], place: str) -> list[float]:
    values = [float(cell) for cell in cells if _NUMBER.fullmatch(cell)]
    if not 6 <= len(values) == len(cells) <= 10 or max(map(abs, values)) > MAX_VALUE or values[0] % 1 or values[1] % 1:
        raise UserError(f"{place} is not a MOTChallenge box. Write numbers only: {_ROW}")
    return values


def _true_box(values: list[float], names: list[str] | None, ten_has_classes: bool, place: str) -> TrueBox:
    _, identity, left, top, width, height, *rest = values
    if width < 0 or height < 0:
        raise UserError(f"{place} has a negative width or height. Its columns must be: {_ROW}")
    is_visdrone = len(values) == 10 and ten_has_classes
    kind = rest[1] if len(rest) in (2, 3) or is_visdrone else -1
    # VisDrone's class 0 is an ignored region.
    counts = (not rest or rest[0] > 0) and not (is_visdrone and kind == 0)
    if (
        counts
        and kind != -1
        and names is not None
        and (kind not in range(1, len(names) + 1) or not names[int(kind) - 1])
    ):
        raise UserError(f"{place} has the class {kind:g}, but its labels.txt names 1 to {len(names)}, a line each.")
    label = None
    if counts and kind != -1:
        label = f"{kind:g}" if names is None else names[int(kind) - 1]
    elif counts and names and len(names) == 1:
        label = names[0]
    box = left, top, left + width, top + height
    return TrueBox(max(int(identity), NO_ID), box, label, counts)
