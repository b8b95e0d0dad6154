"""A CSV of paths and labels, as a person or a spreadsheet saves it."""

import csv
import io
import logging
import re
import unicodedata
from functools import partial
from pathlib import Path

from edgecaps.data.dataset import SPLITS, Purpose, Sample, choose_split, class_name
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.imaging.images import IMAGE_SUFFIXES, read_image

log = logging.getLogger(__name__)

MAX_MEGABYTES = 1024
_DELIMITERS = ",;\t| "
_IMAGE_ENDINGS = tuple(IMAGE_SUFFIXES)
_HEADINGS = {
    "label": ("label", "labels", "class", "classname", "category", "classid", "target", "name", "person", "identity"),
    "group": ("group", "track"),
    "split": ("split", "subset"),
}
_EMPTY = {"", "#N/A", "N/A", "NA", "NaN", "nan", "NULL", "null"}

Row = tuple[int, list[str]]  # its line, and its cells


def read_table(path: Path, purpose: Purpose) -> list[Sample]:
    rows = _rows(read_text(path, MAX_MEGABYTES), path)
    first = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise UserError(f"No row of {path} holds an image's path and a label. Write rows such as: photos/1.png,cat")
    cells = rows[first][1]
    path_column = next(column for column, cell in enumerate(cells) if _is_path(cell))
    columns = _columns([cells for _, cells in rows[:first]], cells, path_column, path)
    width = max(len(cells) for _, cells in rows[max(first - 1, 0) : first + 1])
    by_split: dict[str, list[Sample]] = {}
    skipped = []
    for line, cells in rows[first:]:
        if len(cells) <= path_column or not _is_path(cells[path_column]):
            skipped.append(str(line))
            continue
        if len(cells) > width:
            raise UserError(f"Line {line} of {path} has more cells than the first. Put quotes around values like a,b.")
        values = {name: cells[column] if column < len(cells) else "" for name, column in columns.items()}
        if values["label"] in _EMPTY:
            raise UserError(f"Line {line} of {path} has no label. Give it one, or delete the line.")
        split = values.get("split", "").lower()
        if "split" in values and split not in SPLITS:
            raise UserError(f"Line {line} of {path} has the split {split!r}. Write train, val or test.")
        file = _locate(cells[path_column], path.parent)
        label = class_name(re.sub(r"^(\d+)[.,]0+$", r"\1", values["label"]))  # a spreadsheet's 7.0 is class 7
        sample = Sample(partial(read_image, file), str(file), label, values.get("group") or None)
        by_split.setdefault(SPLITS.get(split, ""), []).append(sample)
    if skipped:
        log.warning("%s: lines that name no image were passed over: %s.", path, some(skipped))
    if "" in by_split:
        return [] if purpose == "val" else by_split[""]
    return by_split.get(choose_split(by_split, purpose, path) or "", [])


def _is_path(cell: str) -> bool:
    return cell.lower().endswith(_IMAGE_ENDINGS)


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_is_path, cells)) and not cells[0].startswith("# ")


def _rows(text: str, path: Path) -> list[Row]:
    """The rows that hold anything, split at the delimiter that sets the most paths apart."""

    def split(text: str, delimiter: str) -> list[Row]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip(" \t\xa0\u200b\ufeff") for cell in cells]) for cells in reader]
        for _, cells in rows:
            while cells and not cells[-1]:
                cells.pop()
        return [row for row in rows if row[1]]

    def fit(delimiter: str) -> int:
        """Any other delimiter is likelier to be part of a path or a label than to leave the paths clean."""
        rows = [cells for _, cells in split(text[:50_000], delimiter) if _is_data(cells)]
        return sum(2 - any(other in cell for other in ",;\t|" for cell in cells if _is_path(cell)) for cells in rows)

    try:
        return split(text, max(_DELIMITERS, key=fit))
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file ({error}). Check its quotes, or save it again as CSV.") from error


def _columns(above: list[list[str]], first: list[str], path_column: int, path: Path) -> dict[str, int]:
    for cells in reversed(above):
        headings = [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
        if path_column < len(headings):
            headings[path_column] = ""
        found = {
            role: [headings.index(name) for name in names if name in headings] for role, names in _HEADINGS.items()
        }
        if found["label"]:
            return {role: columns[0] for role, columns in found.items() if columns}
    others = [column for column, cell in enumerate(first) if cell and column != path_column]
    if len(others) != 1:
        raise UserError(f"It is unclear which column of {path} holds the labels. Give it the heading: label")
    return {"label": others[0]}


def _locate(cell: str, folder: Path) -> Path:
    """A path is relative to the CSV's folder or, failing that, to the current one."""
    spelt = cell.replace("\\", "/")
    spellings = dict.fromkeys([spelt, unicodedata.normalize("NFC", spelt), unicodedata.normalize("NFD", spelt)])
    candidates = [base / spelling for base in (folder, Path()) for spelling in spellings]
    return next((candidate for candidate in candidates if candidate.is_file()), candidates[0])
