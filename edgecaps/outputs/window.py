"""--show draws each source in a window."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import Flag, Options
from edgecaps.outputs.kind import OutputKind, Run

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink


class WindowOptions(Options):
    show: Annotated[bool, Flag("Show the annotated video in a window. Press q to stop.")] = False


def open_window(options: WindowOptions, run: Run) -> Iterator["Sink"]:
    if options.show:
        from edgecaps_runtime.sinks.window import Window

        yield Window(run.runner.stop)


OUTPUT = OutputKind(WindowOptions, open_window)
