"""The parsing of the times and intervals that users type."""

import re
from datetime import date, datetime, tzinfo
from typing import Annotated, Any

from pydantic import PlainValidator

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.times import DAY

_UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}


def _written(value: Any) -> datetime:
    """Takes ISO 8601 text, or the date or datetime that TOML gives."""
    from dateutil.parser import isoparse

    try:
        moment: datetime = isoparse(value.isoformat() if isinstance(value, date) else str(value).strip())
    except ValueError:
        raise ValueError("it takes a time such as 2026-03-14T08:00, or 2026-03-14T08:00:00+01:00") from None
    if not 1971 <= moment.year <= 2200:
        raise ValueError("its year must be from 1971 to 2200")
    return moment


def with_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    """A time without an offset is taken to be in `zone`, or else in local time."""
    if moment.tzinfo:
        return moment
    if moment.replace(tzinfo=zone, fold=0).timestamp() != moment.replace(tzinfo=zone, fold=1).timestamp():
        raise ValueError("the clocks change then, so that it is no single moment. Add its offset, as in +01:00")
    return moment.replace(tzinfo=zone) if zone else moment.astimezone()


def seconds_of(interval: str) -> int:
    found = re.fullmatch(r"(\d{1,7}) *([a-z]+)", interval.strip())  # Capitals are refused, since 1M may mean a month.
    seconds = int(found[1]) * _UNITS.get(found[2], 0) if found else 0
    if not seconds:
        raise UserError(f"--interval cannot be {interval!r}. Give a whole number and a unit: 15s, 15m, 1h, 1d or 1w.")
    if seconds > DAY and (seconds % DAY or seconds > 3660 * DAY):
        raise UserError(f"--interval cannot be {interval!r}. One of more than a day must be 2 to 3,660 whole days.")
    return seconds


WrittenMoment = Annotated[datetime, PlainValidator(_written)]  # may lack a UTC offset
Moment = Annotated[datetime, PlainValidator(lambda value: with_zone(_written(value), None))]
