"""Signal handling that defers a signal until the work can stop cleanly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def setting_on_signals(stop: threading.Event, *numbers: int) -> Iterator[None]:
    """Within the block, the given signals set `stop`. Only a repeated signal ends the process."""

    def on_signal(number: int, _: object) -> None:
        stop.set()
        # A second SIGHUP is ignored, because a closing terminal and its shell each send one.
        signal.signal(number, signal.SIG_IGN if number == signal.SIGHUP else signal.SIG_DFL)

    previous = {}
    if threading.current_thread() is threading.main_thread():  # Only the main thread may set handlers.
        previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, handler)


def stopping_signals() -> list[int]:
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # as under nohup
        return [signal.SIGINT, signal.SIGTERM]
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]  # A dropped SSH session sends SIGHUP.
