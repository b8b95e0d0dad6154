"""`edgecaps forget`: lists the runs in a history, or removes some."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from edgecaps.commands.printing import print_json, print_table
from edgecaps.options.base import CommandOptions, Flag, HistoryFile, Several
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.database import transaction
from edgecaps_runtime.history.locks import claim
from edgecaps_runtime.history.runs import remove_runs
from edgecaps_runtime.history.sources import sources_in


class ForgetOptions(CommandOptions):
    history: HistoryFile
    run: Annotated[
        Several[int],
        Flag("Remove this run, with all runs of the same video. Without it, the runs are listed.", "NUMBER"),
    ] = []


def _remove(history: Path, runs: set[int]) -> list[dict[str, Any]]:
    """Returns the videos and live runs that were removed."""
    with ExitStack() as locks, transaction(history, writes=True) as database:
        sources = sources_in(database)
        if unknown := runs.difference(*(source["runs"] for source in sources)):
            raise UserError(f"{history} has no run {min(unknown)}. List them: edgecaps forget {history}")
        latest = {source["camera"]: source for source in sources}
        removed = [source for source in sources if runs.intersection(source["runs"])]
        for source in removed:
            # An earlier run of a live camera is over, whether or not a later one is counting.
            if source["video"] or source is latest[source["camera"]]:
                refusal = f"{source['camera']} is still being counted into {history}. Stop that run first."
                locks.enter_context(claim(history, source["video"] or source["camera"], refusal))
            remove_runs(database, source["runs"])
    return removed


def command(options: ForgetOptions) -> None:
    if options.run:
        sources = _remove(options.history, set(options.run))
    else:
        with transaction(options.history) as database:
            sources = sources_in(database)
    if options.as_json:
        print_json([{key: value for key, value in source.items() if key != "video"} for source in sources])
        return
    texts = "camera", "path", "start", "end"
    rows = [[source["runs"][-1], *(source[key] or "" for key in texts), source["crossings"]] for source in sources]
    print_table(["run", *texts, "crossings"], rows, text_columns=5)
    print("Those were removed." if options.run else "To remove one for good, add: --run NUMBER")
