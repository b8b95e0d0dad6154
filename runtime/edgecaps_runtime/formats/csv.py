"""CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence


def as_text(text: str) -> str:
    """Escapes text so that a spreadsheet does not take it for a formula.

    A formula starts with =, +, - or @. It can also start after a semicolon, in locales where the semicolon separates
    columns.
    """
    parts = " ".join(text.replace("\t", " ").splitlines()).split(";")
    return ";".join("'" * part.lstrip(' "').startswith(tuple("=+-@")) + part for part in parts)


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")
