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

MAX_MEGABYTES = 512
MAX_VALUE = 1e9
NO_ID = -1
_ROW = "frame,id,left,top,width,height,1,class,1"
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"(^|,)\d{1,3},\d{3}(\.\d*)?,")
_HEADINGS = "frame|fn", "id|track", "x|left", "y|top", "w", "h"


class TrueBox(NamedTuple):
    id: int
    box: Box
    label: str | None
    counts: bool  # False for an ignored region, where a detection is neither right nor wrong


@dataclass(frozen=True)
class Truth:
    frames: dict[int, list[TrueBox]]  # by frame index, from 0

    @property
    def has_ids(self) -> bool:
        ids = (true.id for boxes in self.frames.values() for true in boxes if true.counts)
        return bool(self.frames) and all(identity >= 0 for identity in ids)


def read_names(path: Path) -> list[str]:
    return [class_name(line) for line in read_text(path, 16).strip().splitlines()]


def read_truth(path: Path, names: list[str] | None, first: int = 1) -> Truth:
    """Class n is named `names[n - 1]`, or n if there are no `names`. A frame number below `first` is an error."""
    frames: dict[int, list[TrueBox]] = defaultdict(list)
    rows = _rows(path)
    is_visdrone = _is_visdrone([values for values in rows.values() if len(values) == 10])
    for line, values in rows.items():
        where = f"Line {line} of {path}"
        if values[0] < first:
            raise UserError(
                f"{where} is for frame {values[0]:g}, and MOTChallenge counts frames from 1. Add 1 to each."
            )
        true = _true_box(values, names, is_visdrone and len(values) == 10, where)
        boxes = frames[int(values[0]) - 1]
        if true.counts and true.id != NO_ID and any(other.counts and other.id == true.id for other in boxes):
            raise UserError(f"{where} repeats the id {true.id} in its frame. Delete one of the two.")
        boxes.append(true)
    return Truth(dict(frames))


def _rows(path: Path) -> dict[int, list[float]]:
    """Returns the numbers on each line that holds a box, keyed by line number."""
    rows = {}
    skipped = []
    suspects: dict[int, int] = {}  # for each number of cells, the first line that may have a thousands comma
    content = read_text(path, MAX_MEGABYTES)
    _check_decimal_marks(content, path)
    for line, text in enumerate(content.splitlines(), 1):
        cells = _cells(text)
        if not cells or text.startswith("#"):
            continue
        if _NUMBER.fullmatch(cells[0]):
            rows[line] = _numbers(cells, f"Line {line} of {path}")
            if _THOUSANDS.search(",".join(cells[:7])):
                suspects.setdefault(len(cells), line)
        elif len(cells) >= len(_HEADINGS):
            _check_headings(cells, f"Line {line} of {path}")
        elif rows:
            skipped.append(str(line))
    if longer := [line for width, line in suspects.items() if width > min(map(len, rows.values()))]:
        raise UserError(f"Line {longer[0]} of {path} has more cells than others. Write 1031, not 1,031, in: {_ROW}")
    if skipped:
        log.warning("%s: lines that hold no box were passed over: %s.", path, some(skipped))
    return rows


def _check_decimal_marks(content: str, path: Path) -> None:
    """Refuses 1.012 or 1,012 between semicolons or tabs, unless another number clearly has that decimal mark."""
    if not re.search(r"\d\"?[;\t]", content):
        return
    for mark in r"\.", ",":
        unclear = re.search(rf"(?<![\d.,])[1-9]{mark}\d{{3}}(?!\d)", content)
        if unclear and not re.search(rf"(?:\d\d|0){mark}\d|\d{mark}(?:\d\d?|\d{{4,}})(?!\d)", content):
            line = content.count("\n", 0, unclear.start()) + 1
            raise UserError(
                f"Line {line} of {path} has {unclear[0]}, which may be a fraction or over a thousand. "
                "Save it without thousands separators, or with two decimals."
            )


def _is_visdrone(rows: list[list[float]]) -> bool:
    """VisDrone's ten columns end with class, truncation and occlusion, and MOT15's with world coordinates or -1."""
    has_form = all(row[7] >= 0 and not row[7] % 1 and {*row[8:]} <= {-1, 0, 1, 2} for row in rows)
    return has_form and any(row[7] for row in rows)


def _cells(text: str) -> list[str]:
    """Splits a line. Where the delimiter is not a comma, a comma is a decimal mark."""
    delimiter = next((mark for mark in ";\t|," if mark in text.strip()), None)
    cells = [cell.strip(" \t\xa0\u200b\ufeff\"'") for cell in text.split(delimiter)]
    cells = [cell.replace(",", ".").replace("\u2212", "-") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _check_headings(cells: list[str], where: str) -> None:
    if not all(re.search(heading, cell.lower()) for heading, cell in zip(_HEADINGS, cells, strict=False)):
        raise UserError(f"{where} is neither a box nor MOTChallenge's headings. Its columns must be: {_ROW}")


def _numbers(cells: list[str], where: str) -> list[float]:
    values = [float(cell) for cell in cells if _NUMBER.fullmatch(cell)]
    if not 6 <= len(values) == len(cells) <= 10 or max(map(abs, values)) > MAX_VALUE or values[0] % 1 or values[1] % 1:
        raise UserError(f"{where} is not a MOTChallenge box. Write numbers only: {_ROW}")
    return values


def _true_box(values: list[float], names: list[str] | None, is_visdrone: bool, where: str) -> TrueBox:
    _, identity, left, top, width, height, *rest = values
    if width < 0 or height < 0:
        raise UserError(f"{where} has a negative width or height. Its columns must be: {_ROW}")
    kind = rest[1] if len(rest) in (2, 3) or is_visdrone else -1
    flag = rest[0] if rest else 1
    is_ignored = flag <= 0 or (is_visdrone and kind == 0)  # VisDrone's class 0 is an ignored region.
    label = None if is_ignored else _label(kind, names, where)
    return TrueBox(max(int(identity), NO_ID), (left, top, left + width, top + height), label, counts=not is_ignored)


def _label(kind: float, names: list[str] | None, where: str) -> str | None:
    if kind == -1:  # The row has no class.
        return names[0] if names and len(names) == 1 else None
    if names is None:
        return f"{kind:g}"
    if kind not in range(1, len(names) + 1) or not names[int(kind) - 1]:
        raise UserError(f"{where} has the class {kind:g}, but its labels.txt names 1 to {len(names)}, a line each.")
    return names[int(kind) - 1]
