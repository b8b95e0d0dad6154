"""Putting a signal off until the work can stop cleanly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def setting_on_signals(stop: threading.Event, *numbers: int) -> Iterator[None]:
    """Within the block, these signals only set `stop`. A second one is final."""

    def on_signal(number: int, _: object) -> None:
        stop.set()
        # A closing terminal and its shell each send a hang-up.
        signal.signal(number, signal.SIG_IGN if number == signal.SIGHUP else signal.SIG_DFL)

    is_main = threading.current_thread() is threading.main_thread()  # no other may handle signals
    previous = {number: signal.signal(number, on_signal) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in previous.items():
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, handler)


def stopping_signals() -> list[int]:
    """With the hang-up of a dropped SSH session, unless nohup has turned that off."""
    return [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]
