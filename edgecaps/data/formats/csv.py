"""A CSV of paths and labels, with or without boxes, as a person, a spreadsheet or a labelling tool saves it."""

import json
import logging
import re
from functools import partial
from pathlib import Path

from edgecaps.data.dataset import SPLITS, Purpose, Sample, class_name, of_split
from edgecaps.data.formats.boxes import Picture, around, in_fractions
from edgecaps.data.formats.columns import BOX_ADVICE, Columns, find_columns
from edgecaps.data.formats.finder import ImageFinder
from edgecaps.data.formats.tasks import read_tasks
from edgecaps.text import Row, read_text, split_rows
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.imaging.images import IMAGE_SUFFIXES, DamagedImage, read_image
from edgecaps_runtime.types import Box

log = logging.getLogger(__name__)

MAX_MEGABYTES = 1024
_DELIMITERS = ",;\t| "
_IMAGE_ENDINGS = tuple(IMAGE_SUFFIXES)
_EMPTY = {"", "#N/A", "N/A", "NA", "NaN", "nan", "NULL", "null"}


class CsvFile:
    def __init__(self, path: Path, purpose: Purpose) -> None:
        self._path = path
        self._find = ImageFinder(path, path.parent, Path())
        self._columns, rows = _table(path)
        self._rows = of_split(self._splits(rows), purpose, path)
        self._has_json = any(self._cell(cells, "label").startswith("[{") for _, cells in rows)
        self.has_boxes = bool(self._columns.box) or self._has_json

    def samples(self) -> list[Sample]:
        files = [self._find(cells[self._columns.path]) for _, cells in self._rows]
        return [
            Sample(partial(read_image, file), str(file), self._label(line, cells), self._cell(cells, "group") or None)
            for file, (line, cells) in zip(files, self._rows, strict=True)
        ]

    def pictures(self) -> list[Picture]:
        """A row that holds only a path is a picture with no objects."""
        if self._has_json:
            return read_tasks(self._path, [self._task(line, cells) for line, cells in self._rows]) if self._rows else []
        commas = [(line, cells[at]) for line, cells in self._rows for at in self._columns.box if "," in cells[at]]
        if commas and all(re.fullmatch(r"[1-9]\d?,\d{3}", cell) for _, cell in commas):
            line, cell = commas[0]
            raise UserError(f"In line {line} of {self._path}, {cell} may be thousands or a fraction. Write no comma.")
        boxes = [self._box(line, cells) for line, cells in self._rows]
        are_fractions = max((max(box) for box in boxes if box), default=2) < 2
        if are_fractions and self._columns.box_form == "x and y":
            raise UserError(
                f"x and y in {self._path} may be centres or corners. Head them x_center and y_center, or left and top."
            )
        pictures: dict[Path, Picture] = {}
        for box, (line, cells) in zip(boxes, self._rows, strict=True):
            file = self._find(cells[self._columns.path])
            picture = pictures.setdefault(file, Picture(file, [], self._cell(cells, "group") or None))
            if box:
                picture.boxes.append((box if are_fractions else _in_fractions(box, file), self._label(line, cells)))
        return list(pictures.values())

    def _splits(self, rows: list[Row]) -> dict[str, list[Row]]:
        if "split" not in self._columns.roles:
            return {"": rows}
        by_split: dict[str, list[Row]] = {}
        for line, cells in rows:
            split = self._cell(cells, "split").lower()
            if split not in SPLITS:
                raise UserError(f"Line {line} of {self._path} has the split {split!r}. Write train, val or test.")
            by_split.setdefault(SPLITS[split], []).append((line, cells))
        return by_split

    def _cell(self, cells: list[str], role: str) -> str:
        at = self._columns.roles.get(role, len(cells))
        return cells[at] if at < len(cells) else ""

    def _label(self, line: int, cells: list[str]) -> str:
        marked = [name for at, name in self._columns.one_hot.items() if cells[at].startswith("1")]
        label = marked[0] if marked else self._cell(cells, "label")
        if len(marked) > 1 or label.startswith('{"choices"'):
            raise UserError(f"Line {line} of {self._path} has several classes, and an image has one. Choose it.")
        if re.match(r"\W*(-?[\d.]+[, ]+){3}-?[\d.]+", label):
            raise UserError(f"Line {line} of {self._path} has a box where its label should be. {BOX_ADVICE}")
        if label in _EMPTY:
            raise UserError(f"Line {line} of {self._path} has no label. Give it one, or delete the line.")
        return class_name(re.sub(r"^(\d+)[.,]0+$", r"\1", label))  # A spreadsheet may write class 7 as 7.0.

    def _box(self, line: int, cells: list[str]) -> Box | None:
        if all(cells[at] in _EMPTY for at in (*self._columns.box, self._columns.roles["label"])):
            return None
        try:
            values = [float(cells[at].replace(",", ".").replace("\u2212", "-")) for at in self._columns.box]
            return _corners(values, self._columns.box_form)
        except ValueError:
            raise UserError(f"Line {line} of {self._path} has no box of four numbers. {BOX_ADVICE}") from None

    def _task(self, line: int, cells: list[str]) -> dict[str, object]:
        """Converts a row to a Label Studio task. Label Studio keeps all of an image's boxes in one cell, as JSON."""
        try:
            return {"image": cells[self._columns.path], "boxes": json.loads(self._cell(cells, "label") or "[]")}
        except ValueError:
            raise UserError(f"Line {line} of {self._path} has boxes that are not JSON. Export it again.") from None


def _table(path: Path) -> tuple[Columns, list[Row]]:
    """Returns the columns, and the rows that name an image, padded to one width."""
    rows = _rows(read_text(path, MAX_MEGABYTES), path)
    first = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise UserError(f"No row of {path} holds an image's path and a label. Write rows such as: photos/1.png,cat")
    at = next(column for column, cell in enumerate(rows[first][1]) if _is_path(cell))
    named = [(line, cells) for line, cells in rows[first:] if len(cells) > at and _is_path(cells[at])]
    if skipped := sorted({line for line, _ in rows[first:]} - {line for line, _ in named}):
        log.warning("%s: lines that name no image were passed over: %s.", path, some(list(map(str, skipped))))
    columns = find_columns([cells for _, cells in rows[:first]], [cells for _, cells in named], at, path)
    width = max(len(cells) for _, cells in rows[max(first - 1, 0) : first + 1])
    if wider := next((line for line, cells in named if len(cells) > width), None):
        raise UserError(f"Line {wider} of {path} has more cells than the first. Put quotes around values like a,b.")
    return columns, [(line, cells + [""] * (width - len(cells))) for line, cells in named]


def _corners(values: list[float], form: str) -> Box:
    if form in {"corners", "from zero"}:
        x, y, right, bottom = values
    else:
        x, y, width, height = values
        if form == "centre":
            x, y = x - width / 2, y - height / 2
        right, bottom = x + width, y + height
    if not (x <= right and y <= bottom):
        raise ValueError
    return around([x, right], [y, bottom])


def _in_fractions(box: Box, file: Path) -> Box:
    try:
        return in_fractions(box, file)
    except DamagedImage:  # It is reported and counted later, when it is read.
        return 0, 0, 1, 1


def _is_path(cell: str) -> bool:
    return cell.lower().endswith(_IMAGE_ENDINGS)


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_is_path, cells)) and not cells[0].startswith("# ")


def _rows(text: str, path: Path) -> list[Row]:
    """Returns the rows that are not empty, split at the delimiter that separates the most image paths."""

    def fit(delimiter: str) -> int:
        score = 0
        for _, cells in split_rows(text[:50_000], delimiter, path):
            if _is_data(cells):
                paths = "".join(filter(_is_path, cells))
                score += 1 if re.search(r"[,;\t|]", paths) else 2  # Another delimiter in a path suggests a wrong split.
        return score

    delimiter = max(_DELIMITERS, key=fit)
    rows = split_rows(text, delimiter, path)
    # An unclosed quote swallows the rows after it, so a cell then holds the image paths of later rows.
    for line, cells in rows:
        for cell in cells:
            if any(_is_path(part.strip(' "')) for later in cell.split("\n")[1:] for part in later.split(delimiter)):
                opened = line - sum(other.count("\n") for other in cells[cells.index(cell) :])
                raise UserError(f"Line {opened} of {path} opens a quote that is not closed. Close or delete it.")
    return rows
