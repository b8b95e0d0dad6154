"""The part of a history that the live page shows: the day's counts and the latest crossings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edgecaps_runtime.history.checks import picture_of
from edgecaps_runtime.history.counts import counts_between
from edgecaps_runtime.history.database import QUARTER_HOUR, transaction
from edgecaps_runtime.history.intervals import edges_around
from edgecaps_runtime.history.names import region_names, rename_region
from edgecaps_runtime.system.times import DAY, local_text

MAX_LATEST_SHOWN = 12

_LATEST = """
SELECT crossings.id, time, name, direction, label, pictures.id IS NOT NULL
FROM crossings LEFT JOIN pictures ON crossing = crossings.id
WHERE camera = ? AND time BETWEEN ? AND ? ORDER BY time DESC LIMIT ?
"""


class Today:
    def __init__(self, history: Path, cameras: Sequence[str]) -> None:
        """Takes the history's path and, in `cameras`, each source's name in the history."""
        self._history, self._cameras = history, cameras

    def past_names(self) -> list[set[str]]:
        with transaction(self._history) as database:
            return [region_names(database, camera) for camera in self._cameras]

    def rename(self, source: int, renamed: Mapping[str, str]) -> None:
        with transaction(self._history, writes=True) as database:
            for old, new in renamed.items():
                rename_region(database, self._cameras[source], old, new)

    def of(self, source: int, clock: float, renamed: Mapping[str, str]) -> dict[str, Any]:
        """Returns a source's counts and latest crossings for the local day that contains `clock`.

        A recording therefore shows the day on which it was filmed. The history has not been told of `renamed` yet.
        """
        camera, (midnight, end) = self._cameras[source], edges_around(clock, clock, DAY, None)
        edges, counts = range(midnight, end + 1, QUARTER_HOUR), defaultdict[str, Counter[int]](Counter)
        with transaction(self._history) as database:
            for (at, own, name, *_), count in counts_between(database, edges).items():
                counts[renamed.get(name, name)][at] += count * (own == camera)
            rows = database.execute(_LATEST, (camera, midnight, clock, MAX_LATEST_SHOWN)).fetchall()
        keys = "id", "time", "name", "direction", "label", "has_picture"
        return {
            "day": local_text(midnight)[:10],
            "times": [local_text(edge)[11:16] for edge in edges[:-1]],
            "counts": [{"name": name, "by_time": +own} for name, own in sorted(counts.items()) if +own],
            "latest": [
                dict(zip(keys, row, strict=True))
                | {"time": local_text(row[1])[11:19], "name": renamed.get(row[2], row[2])}
                for row in rows
            ],
        }

    def picture(self, crossing: int) -> bytes | None:
        with transaction(self._history) as database:
            return picture_of(database, crossing)
