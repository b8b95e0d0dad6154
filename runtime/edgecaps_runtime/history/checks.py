"""Manual checks of a random sample of a history's crossings, and the accuracy that they imply for all crossings."""

import sqlite3
from datetime import tzinfo
from typing import Literal, NamedTuple

from edgecaps_runtime.system.times import local_text

Verdict = Literal["object", "nothing", "unclear"]

MAX_ID = 2**63 - 1  # SQLite cannot take a larger number.

_UNCHECKED = """
SELECT crossing FROM pictures WHERE crossing IS NOT NULL AND crossing NOT IN (SELECT crossing FROM checks)
ORDER BY random() LIMIT ?
"""
_TALLY = """
SELECT total(checks.label = crossings.label), total(checks.label != crossings.label), total(verdict = 'nothing'),
    total(verdict = 'unclear'), min(time), max(time)
FROM checks CROSS JOIN crossings ON crossing = id WHERE time >= ? AND time < ?
"""
_COUNTED = "SELECT count(*) FROM crossings WHERE time >= ? AND time < ?"


class Checked(NamedTuple):
    right: int
    misnamed: int
    false: int  # This many crossings showed no object that should be counted.
    unclear: int
    # `first` and `last` are the times of the earliest and the latest crossing that was checked.
    first: float
    last: float
    counted: int  # all crossings of the period, checked or not

    @property
    def judged(self) -> int:
        return self.right + self.misnamed + self.false


def draw_sample(database: sqlite3.Connection, count: int) -> list[int]:
    """Returns up to `count` crossings that have a picture and have not been checked, in random order."""
    return [crossing for (crossing,) in database.execute(_UNCHECKED, (count,))]


def picture_of(database: sqlite3.Connection, crossing: int) -> bytes | None:
    row = database.execute("SELECT jpeg FROM pictures WHERE crossing = ?", (min(abs(crossing), MAX_ID),)).fetchone()
    return bytes(row[0]) if row else None


def checked_between(database: sqlite3.Connection, began: float = -MAX_ID, ended: float = MAX_ID) -> Checked | None:
    right, misnamed, false, unclear, first, last = database.execute(_TALLY, (began, ended)).fetchone()
    if first is None:
        return None
    (counted,) = database.execute(_COUNTED, (began, ended)).fetchone()
    return Checked(int(right), int(misnamed), int(false), int(unclear), first, last, counted)


def statement(checked: Checked, zone: tzinfo | None = None) -> list[str]:
    """Returns the sentences with which a report or the review page says how far the counts can be trusted."""
    # SciPy is imported here because it is slow to import, and most reports have no checks.
    from scipy.stats import binomtest

    first, last = (local_text(clock, zone)[:16].replace("T", " ") for clock in (checked.first, checked.last))
    sentences = [f"{checked.judged + checked.unclear} random crossings from {first} to {last} were checked by eye."]
    if checked.unclear:
        sentences.append(f"{checked.unclear} could not be judged, and are left out of the share.")
    if checked.judged:
        low, high = binomtest(checked.right, checked.judged).proportion_ci(method="wilson")
        sentences.append(
            f"{checked.right} of {checked.judged} were right: {checked.right / checked.judged:.0%}, with a 95% "
            f"interval of {low:.0%} to {high:.0%}. {checked.misnamed} had the wrong class and {checked.false} showed "
            "nothing that should count."
        )
        real = binomtest(checked.judged - checked.false, checked.judged)
        estimate, least, most = (
            checked.counted * share for share in (real.statistic, *real.proportion_ci(0.95, "wilson"))
        )
        sentences.append(
            f"The counts are as the camera made them. By this sample, about {estimate:.0f} of those {checked.counted} "
            f"crossings are real ({least:.0f} to {most:.0f})."
        )
    return [*sentences, "A sample cannot show objects that were missed, or that were counted twice."]
