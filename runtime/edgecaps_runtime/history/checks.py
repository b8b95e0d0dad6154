"""Checks by eye of a random sample of a history's crossings, and the accuracy that they imply."""

import sqlite3
from datetime import tzinfo
from typing import Literal, NamedTuple

from edgecaps_runtime.system.times import local_text

Verdict = Literal["object", "nothing", "unclear"]

MAX_ID = 2**63 - 1  # SQLite cannot take a larger number.
SAME_SECONDS = 0.25  # Another model's box reaches a line a little sooner or later.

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
# Objects that cross side by side are told apart by their track, which the same model numbers alike in each run.
_PAIRS = """
SELECT kept.id, crossings.id, verdict, kept.label FROM runs
CROSS JOIN kept_checks AS kept ON kept.video = runs.video
AND kept.seconds > :after - start AND kept.seconds <= :until - start
CROSS JOIN crossings ON time BETWEEN start + kept.seconds - :near AND start + kept.seconds + :near AND run = runs.id
AND crossings.name = kept.name AND crossings.direction = kept.direction
WHERE runs.id = :run AND crossings.id NOT IN (SELECT crossing FROM checks)
ORDER BY crossings.track != kept.track, abs(time - start - kept.seconds)
"""


class Checked(NamedTuple):
    right: int
    misnamed: int
    false: int  # showed nothing that should be counted
    unclear: int
    first: float  # the time of the earliest crossing that was checked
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


def restore_checks(database: sqlite3.Connection, run: int, after: float, until: float) -> None:
    """Gives checks to the same crossings of a recount, which must have ended or be SAME_SECONDS past `until`."""
    limits = {"run": run, "after": after, "until": until, "near": SAME_SECONDS}
    used_checks: set[int] = set()
    used_crossings: set[int] = set()
    for kept, crossing, verdict, label in database.execute(_PAIRS, limits).fetchall():
        if kept not in used_checks and crossing not in used_crossings:
            used_checks.add(kept)
            used_crossings.add(crossing)
            database.execute("INSERT INTO checks VALUES (?, ?, ?)", (crossing, verdict, label))
            database.execute("DELETE FROM kept_checks WHERE id = ?", (kept,))


def statement(checked: Checked, zone: tzinfo | None = None) -> list[str]:
    """Returns the sentences that say how far the counts can be trusted."""
    from scipy.stats import binomtest  # It is slow to import, and most reports have no checks.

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
        estimate = checked.counted * real.statistic
        least, most = (checked.counted * share for share in real.proportion_ci(method="wilson"))
        sentences.append(
            f"The counts are as the camera made them. By this sample, about {estimate:.0f} of those {checked.counted} "
            f"crossings are real ({least:.0f} to {most:.0f})."
        )
    return [*sentences, "A sample cannot show objects that were missed, or that were counted twice."]
