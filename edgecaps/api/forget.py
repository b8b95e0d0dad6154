"""The implementation of `forget`."""

import sqlite3
from contextlib import ExitStack
from typing import Any

from edgecaps.config.report import ForgetOptions
from edgecaps.config.times import local_text
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.database import transaction
from edgecaps_runtime.history.locks import claim
from edgecaps_runtime.history.runs import remove_runs

_RUNS = """
SELECT id, camera, path, video, began, ended, coalesce(counted, 0) FROM runs
LEFT JOIN (SELECT run, min(began) AS began, max(ended) AS ended FROM coverage GROUP BY run) AS spans ON spans.run = id
LEFT JOIN (SELECT run, count(*) AS counted FROM crossings GROUP BY run) AS counts ON counts.run = id ORDER BY id
"""


def forget_runs(options: ForgetOptions) -> list[dict[str, Any]]:
    """Removes the runs that `options` name, and returns them. If it names none, this returns all and removes none."""
    with ExitStack() as locks, transaction(options.history, writes=bool(options.run)) as database:
        sources = _sources(database)
        if unknown := set(options.run) - {run for source in sources for run in source["runs"]}:
            raise UserError(
                f"{options.history} has no run {min(unknown)}. List them: edgecaps forget {options.history}"
            )
        chosen = [source for source in sources if not options.run or set(options.run) & set(source["runs"])]
        for source in chosen if options.run else ():
            # An earlier run of a live camera is over, whether or not a later one is counting.
            if source["video"] or source is [one for one in sources if one["camera"] == source["camera"]][-1]:
                refusal = f"{source['camera']} is still being counted into {options.history}. Stop that run first."
                locks.enter_context(claim(options.history, source["video"] or source["camera"], refusal))
            remove_runs(database, source["runs"])
    return [{name: value for name, value in source.items() if name != "video"} for source in chosen]


def _sources(database: sqlite3.Connection) -> list[dict[str, Any]]:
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
