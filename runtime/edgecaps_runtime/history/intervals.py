"""The division of time into intervals that follow the local clock."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo

from edgecaps_runtime.system.times import DAY

HOUR, WEEK = 3600, 7 * DAY


def edges_around(first: float, last: float, seconds: int, zone: tzinfo | None) -> list[int]:
    """Returns the boundaries of the consecutive intervals that cover the times from `first` to `last`."""
    edges: list[int] = []
    for edge in _edges_from(datetime.fromtimestamp(first, zone).date(), seconds, zone):
        if edge <= first:
            edges = [edge]
        elif edge > edges[-1]:
            edges.append(edge)
            if edge >= last:
                break
    return edges


def _edges_from(day: date, seconds: int, zone: tzinfo | None) -> Iterator[int]:
    """Intervals restart at midnight, and weeks begin on Monday.

    When the clocks change, intervals of up to an hour keep their length, and longer ones keep their times on the clock.
    """
    if seconds % WEEK == 0:
        day -= timedelta(day.weekday())
    while True:
        following = day + timedelta(max(seconds // DAY, 1))
        if seconds <= HOUR:
            yield from range(_moment(day, 0, zone), _moment(following, 0, zone), seconds)
        else:
            yield from (_moment(day, offset, zone) for offset in range(0, DAY, seconds))
        day = following


def _moment(day: date, seconds_on_the_clock: int, zone: tzinfo | None) -> int:
    return int((datetime.combine(day, time(), zone) + timedelta(seconds=seconds_on_the_clock)).timestamp())
