"""A person's checks outlive a recount: each goes to the new run's crossing that is the same as the one checked."""

import sqlite3

SAME_SECONDS = 0.25  # Another model's box reaches a line a little sooner or later.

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


def restore_checks(database: sqlite3.Connection, run: int, after: float, until: float) -> None:
    """Restores the checks between two times. The run must have gone SAME_SECONDS past `until`, or have ended."""
    limits = {"run": run, "after": after, "until": until, "near": SAME_SECONDS}
    used_checks, used_crossings = set[int](), set[int]()
    for kept, crossing, verdict, label in database.execute(_PAIRS, limits).fetchall():
        if kept not in used_checks and crossing not in used_crossings:
            used_checks.add(kept)
            used_crossings.add(crossing)
            database.execute("INSERT INTO checks VALUES (?, ?, ?)", (crossing, verdict, label))
            database.execute("DELETE FROM kept_checks WHERE id = ?", (kept,))
