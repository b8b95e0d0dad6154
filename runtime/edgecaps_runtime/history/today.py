"""The part of a history that the live page shows: the day's counts and the latest crossings."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgecaps_runtime.history.checks import picture_of
from edgecaps_runtime.history.counts import counts_between
from edgecaps_runtime.history.database import QUARTER_HOUR, transaction
from edgecaps_runtime.history.intervals import edges_around
from edgecaps_runtime.history.names import region_names, rename_region
from edgecaps_runtime.system.times import DAY, local_text

MAX_LATEST_SHOWN = 12

_LATEST_KEYS = "id", "time", "name", "direction", "label", "has_picture"
_LATEST = """
SELECT crossings.id, time, name, direction, label, pictures.id IS NOT NULL
FROM crossings LEFT JOIN pictures ON crossing = crossings.id
WHERE camera = ? AND time BETWEEN ? AND ? ORDER BY time DESC LIMIT ?
"""


@dataclass
class Today:
    history: Path
    cameras: Sequence[str]  # each source's name in the history

    def past_names(self) -> list[set[str]]:
        with transaction(self.history) as database:
            return [region_names(database, camera) for camera in self.cameras]

    def rename(self, source: int, renamed: Mapping[str, str]) -> None:
        with transaction(self.history, writes=True) as database:
            for old, new in renamed.items():
                rename_region(database, self.cameras[source], old, new)

    def of(self, source: int, clock: float, renamed: Mapping[str, str]) -> dict[str, Any]:
        """Returns the local day of `clock`, which for a video is when it was filmed. `renamed` is not stored yet."""
        midnight, end = edges_around(clock, clock, DAY, None)
        edges = range(midnight, end + 1, QUARTER_HOUR)
        counts = defaultdict[str, Counter[int]](Counter)
        with transaction(self.history) as database:
            for (quarter, camera, name, _, _), count in counts_between(database, edges).items():
                if camera == self.cameras[source]:
                    counts[renamed.get(name, name)][quarter] += count
            rows = database.execute(_LATEST, (self.cameras[source], midnight, clock, MAX_LATEST_SHOWN)).fetchall()
        latest = [dict(zip(_LATEST_KEYS, row, strict=True)) for row in rows]
        for crossing in latest:
            crossing["time"] = local_text(crossing["time"])[11:19]
            crossing["name"] = renamed.get(crossing["name"], crossing["name"])
        return {
            "day": local_text(midnight)[:10],
            "times": [local_text(edge)[11:16] for edge in edges[:-1]],
            "counts": [{"name": name, "by_time": by_time} for name, by_time in sorted(counts.items())],
            "latest": latest,
        }

    def picture(self, crossing: int) -> bytes | None:
        with transaction(self.history) as database:
            return picture_of(database, crossing)
