"""The times that recorders, dash cameras and phones write into the names of their files."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_TIME = r"(?P<hour>\d\d|\d(?=[.:]))[-_.:h]?(?P<minute>\d\d)[-_.:m]?(?P<second>\d\d)"
_SHORT_TIME = r"(?P<hour>\d\d)[-.:h](?P<minute>\d\d)(?!\d)"  # Four bare digits are more often a file's number.
_BETWEEN = r"(?:[-_., T]{0,3}| at )"
_DATE = rf"{_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d){_BETWEEN}"
_AFTER = r"(?:[.,]?\d{3})?(?:\s?(?P<half>[AP]M)(?![a-z]))?(?P<zone>Z(?![a-z])|\+\d\d:?[034][05]|\s?(?:GMT|UTC)\S*)?"
_FORMS = (
    _DATE + _TIME,
    _DATE + _SHORT_TIME,
    rf"(?P<day>1[3-9]|[23]\d)[-_.](?P<month>\d\d?)[-_.]{_YEAR}{_BETWEEN}{_TIME}",  # An earlier day could be a month.
    rf"(?P<month>\d\d?)[-_.](?P<day>1[3-9]|[23]\d)[-_.]{_YEAR}{_BETWEEN}{_TIME}",
    rf"(?P<year>[123]\d)(?P<month>\d\d)(?P<day>\d\d)[-_]{_TIME}",
)
_UNIX = re.compile(r"(?<![^\W_])(1[4-9]\d{8})(?:\d{3})?(?![^\W_])")


def time_in_name(file: Path) -> tuple[datetime | None, int]:
    """Returns the first time in a name, which is local unless it has a zone, and its precision in seconds."""
    for text in file.stem, f"{file.absolute().parent.name} {file.stem}":  # Some recorders have a folder for each day.
        for form in _FORMS:
            found = re.search(rf"(?<!\d){form}{_AFTER}", text, re.IGNORECASE)
            if found and found.end("minute") > len(text) - len(file.stem):
                with suppress(ValueError):
                    return _moment(found.groupdict(), file), 1 if "second" in found.groupdict() else 60
    found = _UNIX.search(file.stem)
    return datetime.fromtimestamp(int(found[1]), timezone.utc) if found else None, 1


def _moment(parts: dict[str, str], file: Path) -> datetime:
    year, month, day, hour, minute = (int(parts[key]) for key in ("year", "month", "day", "hour", "minute"))
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].upper() == "PM" else 0)
    zone = timezone.utc if parts["zone"] or file.name.startswith("PXL_") else None  # A Pixel's names are in UTC.
    if offset := re.search(r"([+-])(\d\d?)[:.]?([034][05])?", parts["zone"] or ""):
        zone = timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    return datetime(year + 2000 if year < 100 else year, month, day, hour, minute, int(parts.get("second", 0)), 0, zone)
