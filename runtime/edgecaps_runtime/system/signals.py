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
        signal.signal(number, signal.SIG_DFL)

    is_main = threading.current_thread() is threading.main_thread()  # no other may handle signals
    previous = {number: signal.signal(number, on_signal) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
