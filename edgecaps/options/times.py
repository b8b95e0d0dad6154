"""The parsing of the times and intervals that users type."""

import re
from datetime import date, datetime, tzinfo
from typing import Annotated, Any

from pydantic import PlainValidator

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.times import DAY

_UNITS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}


def _written(value: Any) -> datetime:
    """Parses an ISO 8601 time. The value may also be a date or datetime object, which is what TOML gives."""
    from dateutil.parser import isoparse

    try:
        moment: datetime = isoparse(value.isoformat() if isinstance(value, date) else str(value).strip())
    except ValueError:
        raise ValueError("it takes a time such as 2026-03-14T08:00, or 2026-03-14T08:00:00+01:00") from None
    if not 1971 <= moment.year <= 2200:
        raise ValueError("its year must be from 1971 to 2200")
    return moment


def placed(moment: datetime, zone: tzinfo | None) -> datetime:
    """Returns `moment` with a time zone. A time without an offset is taken to be in `zone`, or else in local time."""
    if moment.tzinfo:
        return moment
    first, second = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first != second:
        raise ValueError("the clocks change then, so that it is no single moment. Add its offset, as in +01:00")
    return moment.replace(tzinfo=zone) if zone else moment.astimezone()


def seconds_of(interval: str) -> int:
    found = re.fullmatch(r"(\d{1,7}) *([a-z]+)", interval.strip())  # Capitals are refused, since 1M may mean a month.
    if not found or found[2] not in _UNITS or not (seconds := int(found[1]) * _UNITS[found[2]]):
        raise UserError(f"--interval cannot be {interval!r}. Give a whole number and a unit: 15s, 15m, 1h, 1d or 1w.")
    if seconds > DAY and (seconds % DAY or seconds > 3660 * DAY):
        raise UserError(f"--interval cannot be {interval!r}. One of more than a day must be 2 to 3,660 whole days.")
    return seconds


WrittenMoment = Annotated[datetime, PlainValidator(_written)]  # This type may lack a UTC offset.
Moment = Annotated[datetime, PlainValidator(lambda value: placed(_written(value), None))]
