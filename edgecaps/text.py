"""A reader for text files, in the encodings and line endings that editors and spreadsheets use."""

import csv
import io
import json
import logging
import unicodedata
from pathlib import Path

from bs4.dammit import UnicodeDammit

from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # the line number and the cells


def read_text(path: Path, max_megabytes: int) -> str:
    """Returns the file's text, with every line ending converted to \\n."""
    if not path.is_file():
        raise UserError(f"{path} does not exist. Check the path.")
    if path.stat().st_size > max_megabytes * 2**20:
        raise UserError(
            f"{path} is past the limit of {max_megabytes} MB. Check that it is the right file, or split it."
        )
    content = path.read_bytes()
    if not content:
        return ""
    # The order is fixed, since statistical detection takes a short UTF-8 file with one accent for another alphabet.
    decoded = UnicodeDammit(content, user_encodings=[json.detect_encoding(content), "cp1252"])
    encoding = decoded.original_encoding or "utf-8"
    if not encoding.startswith("utf"):
        log.warning("%s is not UTF-8 and was read as %s. If names look wrong, save it as UTF-8.", path, encoding)
    return (decoded.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")


def split_rows(text: str, delimiter: str, path: Path) -> list[Row]:
    """Splits a CSV, leaving out empty rows and the empty cells at the end of a row."""
    reader = csv.reader(io.StringIO(text.rstrip("\n")), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip(" \t\xa0\u200b\ufeff") for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file ({error}). Check its quotes, or save it again as CSV.") from error
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells]


def plain_name(name: str) -> str:
    """Returns what is the same in all the ways that people type one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
