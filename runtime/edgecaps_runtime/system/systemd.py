"""Status notifications to systemd, as sd_notify(3) describes them. Outside a service, nothing is sent."""

import os
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress


class Watchdog:
    """Problems show in `systemctl status`. They cause no restart, which would lose the results that wait."""

    def __init__(self, problems: Callable[[], list[str]]) -> None:
        self._problems = problems
        self._address = re.sub("^@", "\0", os.environ.get("NOTIFY_SOCKET", ""))  # A leading @ marks an abstract socket.
        timeout_seconds = int(os.environ.get("WATCHDOG_USEC", 10**7)) / 10**6
        self._interval = min(timeout_seconds / 4, 1.0)
        self._due = 0.0

    def feed(self) -> None:
        """Tells systemd's watchdog that the loop is alive. The first call also says that the service is ready."""
        now = time.monotonic()
        if self._address and now >= self._due:
            with suppress(OSError):  # After a failure, the next call tries again.
                status = " ".join("; ".join(self._problems()).split()) or "working"
                ready = "" if self._due else "READY=1\n"
                self._send(f"{ready}WATCHDOG=1\nSTATUS={status}")
                self._due = now + self._interval

    def close(self) -> None:
        if self._address:
            with suppress(OSError):
                self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(message.encode(errors="backslashreplace"), socket.MSG_DONTWAIT, self._address)
