"""CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Sequence


def as_text(text: str) -> str:
    """Escapes what a spreadsheet would take for a formula, also after a semicolon, which some locales split at."""
    parts = " ".join(text.replace("\t", " ").splitlines()).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part for part in parts)


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")
