"""The interface that every output's file provides.

The command line imports all of these files at every start. To keep the start fast, each file imports its sink and the
sink's dependencies only when the output is turned on.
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
    """The context that an output's factory receives along with its options."""

    runner: "Runner"
    options: "PipelineOptions"
    after_sinks: ExitStack  # Anything entered on this stack is closed after all the sinks.
    rotation: "Rotation | None" = None  # All rotating files share this object, since they share one disk budget.
    # With --history, this holds each source's name in the history.
    names_in_history: list[str] = field(default_factory=list)


Own = TypeVar("Own", bound=Options)


@dataclass(frozen=True)
class OutputKind(Generic[Own]):
    options: type[Own]  # The fields of this class become flags and config keys of `run`.
    open: Callable[[Own, Run], Iterator["Sink"]]  # This factory yields no sink if the output is off.
    # This function takes the options and the number of sources, and returns the files that the output will write. It
    # may also reject the options with a UserError.
    files: Callable[[Own, int], Sequence[Path]] = lambda options, sources: ()
    # If this function returns a true value, `run` does not print its usual line of text for each track.
    replaces_console: Callable[[Own], object] = lambda options: False
