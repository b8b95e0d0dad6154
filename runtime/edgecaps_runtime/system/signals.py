"""Signal handling that defers a signal until the work can stop cleanly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def setting_on_signals(stop: threading.Event, *numbers: int) -> Iterator[None]:
    """Within the block, makes the given signals set `stop` instead of ending the process.

    A repeated signal ends the process, unless the signal is SIGHUP.
    """

    def on_signal(number: int, _: object) -> None:
        stop.set()
        # A second SIGHUP is ignored, because a closing terminal and its shell each send one.
        signal.signal(number, signal.SIG_IGN if number == signal.SIGHUP else signal.SIG_DFL)

    is_main = threading.current_thread() is threading.main_thread()  # Only the main thread may set handlers.
    previous = {number: signal.signal(number, on_signal) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in previous.items():
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, handler)


def stopping_signals() -> list[int]:
    """Returns the signals that stop a run.

    They include SIGHUP, which a dropped SSH session sends, unless nohup has set SIGHUP to be ignored.
    """
    return [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]
