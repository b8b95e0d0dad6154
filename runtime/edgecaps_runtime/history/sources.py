"""The sources that a history holds, as `forget` lists them."""

import sqlite3
from typing import Any

from edgecaps_runtime.system.times import local_text

_RUNS = """
SELECT id, camera, path, video, began, ended, coalesce(counted, 0) FROM runs
LEFT JOIN (SELECT run, min(began) AS began, max(ended) AS ended FROM coverage GROUP BY run) AS spans ON spans.run = id
LEFT JOIN (SELECT run, count(*) AS counted FROM crossings GROUP BY run) AS counts ON counts.run = id ORDER BY id
"""


def sources_in(database: sqlite3.Connection) -> list[dict[str, Any]]:
    """The runs of one video go together, since each has replaced a part of those before it."""
    sources: dict[object, dict[str, Any]] = {}
    for run, camera, path, video, began, ended, crossings in database.execute(_RUNS):
        earlier = sources.get((camera, video or run), {"runs": [], "crossings": 0})
        sources[camera, video or run] = {
            "runs": [*earlier["runs"], run],
            "camera": camera,
            "path": path,
            "video": video,
            "start": began and local_text(began),
            "end": ended and local_text(ended),
            "crossings": earlier["crossings"] + crossings,
        }
    return list(sources.values())
