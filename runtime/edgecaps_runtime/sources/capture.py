"""A source with several routes, or ways to decode it, such as GStreamer and FFmpeg. The first that works is used."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import Decoded, Source
from edgecaps_runtime.types import DEFAULT_FPS

log = logging.getLogger(__name__)


class Capture:
    """Each route is a source that is named after its library, and whose errors give only a reason."""

    def __init__(self, name: str, routes: Sequence[Source], advice: str) -> None:
        self.name = name
        self.routes = routes
        self.advice = advice
        self.route = routes[0]
        self.live = self.route.live
        self.fps = DEFAULT_FPS
        self._reset()

    def _reset(self) -> None:
        self._unread: Decoded | None = None  # the frame that showed that the route works
        self._given = 0
        self._first_timestamp: float | None = None
        self._last_timestamp: float | None = None
        self._shift = 0.0  # from the current route's timestamps to the first route's

    def open(self) -> None:
        failures = self._open_one_of(self.routes)
        # The camera may have come online only after the preferred route had failed.
        if failures and self.live:
            self.route.close()
            failures = self._open_one_of(self.routes)
        if failures:
            log.warning("%s: the hardware decoder gave no frame (%s), so the CPU decodes it.", self.name, failures)
        self.live = self.route.live
        self.fps = self.route.fps if 0 < self.route.fps <= 1000 else DEFAULT_FPS

    def read(self) -> Decoded | None:
        try:
            return self._counted(self._next())
        except UserError as reason:
            failure = f"{self.name} stopped after {self._given} frames ({self.route.name}: {reason})."
        can_resume = not self.live and self.route is not self.routes[-1]
        decoded = self._resume_on_cpu() if can_resume else None
        if decoded is None:
            raise UserError(f"{failure} {self.advice}")
        log.warning("%s The CPU decodes the rest.", failure)
        return decoded

    def close(self) -> None:
        self._reset()
        self.route.close()

    def _resume_on_cpu(self) -> Decoded | None:
        """Reopens a file with its last route, and returns the first frame that has not been given yet."""
        self.route.close()
        self._open_one_of(self.routes[-1:])
        if self._first_timestamp is not None and self._unread and self._unread.timestamp is not None:
            self._shift = self._first_timestamp - self._unread.timestamp
        for index, decoded in enumerate(iter(self._next, None)):
            if self._last_timestamp is None or decoded.timestamp is None:
                is_new = index >= self._given
            else:
                is_new = decoded.timestamp > self._last_timestamp + 0.25 / max(self.fps, self.route.fps)
            if is_new:
                return self._counted(decoded)
        return None

    def _next(self) -> Decoded | None:
        decoded = self._unread or self.route.read()
        self._unread = None
        if self._shift and decoded and decoded.timestamp is not None:
            return decoded._replace(timestamp=decoded.timestamp + self._shift)
        return decoded

    def _counted(self, decoded: Decoded | None) -> Decoded | None:
        if decoded:
            if not self._given:
                self._first_timestamp = decoded.timestamp
            self._last_timestamp = decoded.timestamp
            self._given += 1
        return decoded

    def _open_one_of(self, routes: Sequence[Source]) -> str:
        """Opens the first route that gives a frame, and returns the reasons why the routes before it failed."""
        failures: list[str] = []
        for route in routes:
            try:
                self._unread = first_frame(route)
                self.route = route
                return "; ".join(failures)
            except UserError as reason:
                failures.append(f"{route.name}: {reason}")
        raise UserError(f"Cannot open {self.name} ({'; '.join(failures)}). {self.advice}")


def first_frame(route: Source) -> Decoded:
    """Opens `route`, and closes it again if it gives no frame."""
    with ExitStack() as on_failure:
        on_failure.callback(route.close)
        route.open()
        decoded = route.read()
        if decoded is None:
            raise UserError("it gave no frame")
        on_failure.pop_all()
    return decoded
