"""`edgecaps forget`"""

from contextlib import ExitStack
from typing import Annotated, Any

from edgecaps.commands.printing import print_json, print_table
from edgecaps.options.base import CommandOptions, File, Flag, Several
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.history.database import transaction
from edgecaps_runtime.history.locks import claim
from edgecaps_runtime.history.runs import remove_runs
from edgecaps_runtime.history.sources import sources_in


class ForgetOptions(CommandOptions):
    history: Annotated[File, Flag("The history file that `edgecaps run --history` wrote.", "FILE.db", argument=True)]
    run: Annotated[
        Several[int],
        Flag("Remove this run, with all runs of the same video. Without it, the runs are listed.", "NUMBER"),
    ] = []


def forget_runs(options: ForgetOptions) -> list[dict[str, Any]]:
    """Removes the runs that `options` name, and returns them. If it names none, this returns all and removes none."""
    with ExitStack() as locks, transaction(options.history, writes=bool(options.run)) as database:
        sources = sources_in(database)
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


def command(options: ForgetOptions) -> None:

    sources = forget_runs(options)
    if options.as_json:
        print_json(sources)
        return
    columns = "camera", "path", "start", "end"
    rows = ([one["runs"][-1], *(one[name] or "" for name in columns), one["crossings"]] for one in sources)
    print_table(["run", *columns, "crossings"], rows, text_columns=5)
    print("Those were removed." if options.run else "To remove one for good, add: --run NUMBER")
