"""What every output's file provides.

The command line imports these files at every start. So each imports its sink, and what that needs, only when it is on.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from edgecaps.config.options import Options

if TYPE_CHECKING:
    from edgecaps.config.live import PipelineOptions
    from edgecaps_runtime.runner import Runner
    from edgecaps_runtime.sinks import Sink
    from edgecaps_runtime.sinks.rotation import Rotation


@dataclass
class Run:
    """What an output's factory is given besides its own options."""

    runner: "Runner"
    options: "PipelineOptions"
    after_sinks: ExitStack  # What is entered here is closed after every sink has been.
    rotation: "Rotation | None" = None  # All files that rotate share this, since they share one budget.
    names_in_history: list[str] = field(default_factory=list)  # There is one for each source, if there is a history.

    def queued(self, sink: "Sink", name: object, *, needs_picture: bool = False) -> "Sink":
        """Puts a sink on a thread of its own, so that it cannot hold up a camera."""
        from edgecaps_runtime.sinks.queued import Queued

        return Queued(sink, str(name), self.runner.stop, needs_picture=needs_picture)


Own = TypeVar("Own", bound=Options)


@dataclass(frozen=True)
class OutputKind(Generic[Own]):
    options: type[Own]  # Its fields become flags and config keys of `run`.
    open: Callable[[Own, Run], Iterator["Sink"]]  # It yields no sink if the output is off.
    # From the options and the number of sources, this gives the files that it will write. It may refuse the options.
    files: Callable[[Own, int], Sequence[Path]] = lambda options, sources: ()
    replaces_console: Callable[[Own], object] = lambda options: False  # If so, `run` prints no line for each track.
