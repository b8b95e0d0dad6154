"""Progress reports from a TensorRT build, and cancellation of the build on Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from edgecaps_runtime.system.signals import setting_on_signals


@contextmanager
def progress_monitor(trt: Any, on_phase: Callable[[str], None]) -> Iterator[Any]:
    """Yields a TensorRT progress monitor that stops the build on Ctrl-C.

    The bindings swallow a callback's exceptions, even KeyboardInterrupt, so the signal waits until the build stops.
    """
    interrupted = threading.Event()

    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)

        def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
            on_phase(phase)

        def step_complete(self, phase: str, step: int) -> bool:
            return not interrupted.is_set()

        def phase_finish(self, phase: str) -> None:
            return None

    monitor = Monitor()  # TensorRT holds no reference to it, so this variable keeps it alive.
    is_ignored = signal.getsignal(signal.SIGINT) == signal.SIG_IGN  # as in a shell's background job
    with nullcontext() if is_ignored else setting_on_signals(interrupted, signal.SIGINT):
        yield monitor
    if interrupted.is_set():
        signal.raise_signal(signal.SIGINT)
