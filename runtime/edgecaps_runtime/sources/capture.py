"""A camera, stream or file that is opened by the first of its routes that gives a frame.

A route is one way to decode the source, such as GStreamer or FFmpeg.
"""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import Decoded, Source
from edgecaps_runtime.types import DEFAULT_FPS

log = logging.getLogger(__name__)


class Capture:
    """A source that tries several routes in order.

    Each route is itself a source, named after its library. A route's errors give only a reason, to which this class
    adds the source's name and advice.
    """

    def __init__(self, name: str, routes: Sequence[Source], advice: str) -> None:
        self.name, self.routes, self.advice = name, routes, advice
        self.live, self.fps = routes[0].live, DEFAULT_FPS
        self.route, self._given = routes[0], 0
        self._first: Decoded | None = None
        # These are the timestamps of the first and the latest frame returned.
        self._timestamps: list[float | None] = []
        self._shift = 0.0  # This offset converts the current route's timestamps to the first route's.

    def open(self) -> None:
        failures = self._open_one_of(self.routes)
        # The camera may have come online only after the first route had failed. The first route is the preferred route,
        # so all routes are tried again.
        if failures and self.live:
            self.route.close()
            failures = self._open_one_of(self.routes)
        if failures:
            log.warning("%s: the hardware decoder gave no frame (%s), so the CPU decodes it.", self.name, failures)
        self.live, self.fps = self.route.live, self.route.fps if 0 < self.route.fps <= 1000 else DEFAULT_FPS

    def read(self) -> Decoded | None:
        try:
            return self._counted(self._next())
        except UserError as reason:
            failure = f"{self.name} stopped after {self._given} frames ({self.route.name}: {reason})."
        if self.live or self.route is self.routes[-1] or (decoded := self.resume_on_cpu()) is None:
            raise UserError(f"{failure} {self.advice}")
        log.warning("%s The CPU decodes the rest.", failure)
        return decoded

    def close(self) -> None:
        self._first, self._given, self._timestamps, self._shift = None, 0, [], 0.0
        self.route.close()

    def resume_on_cpu(self) -> Decoded | None:
        """Reopens a file with its last route, which decodes on the CPU.

        Returns the first frame that has not been returned yet.
        """
        self.route.close()
        self._open_one_of(self.routes[-1:])
        first, last = self._timestamps or (None, None)
        if first is not None and self._first and self._first.timestamp is not None:
            self._shift = first - self._first.timestamp
        for passed, decoded in enumerate(iter(self._next, None)):
            if last is None or decoded.timestamp is None:
                if passed >= self._given:
                    return self._counted(decoded)
            elif decoded.timestamp > last + 0.25 / self.fps:
                return self._counted(decoded)
        return None

    def _next(self) -> Decoded | None:
        first, self._first = self._first, None
        decoded = first or self.route.read()
        if self._shift and decoded and decoded.timestamp is not None:
            return decoded._replace(timestamp=decoded.timestamp + self._shift)
        return decoded

    def _counted(self, decoded: Decoded | None) -> Decoded | None:
        if decoded:
            self._given += 1
            self._timestamps = [(self._timestamps or [decoded.timestamp])[0], decoded.timestamp]
        return decoded

    def _open_one_of(self, routes: Sequence[Source]) -> str:
        """Opens the first route that gives a frame, and returns the reasons why the routes before it failed."""
        failures: list[str] = []
        for route in routes:
            try:
                self.route, self._first = route, first_frame(route)
                return "; ".join(failures)
            except UserError as reason:
                failures.append(f"{route.name}: {reason}")
        raise UserError(f"Cannot open {self.name} ({'; '.join(failures)}). {self.advice}")


def first_frame(route: Source) -> Decoded:
    """Opens `route` and returns its first frame. The route is closed again if it gives no frame."""
    with ExitStack() as on_failure:
        on_failure.callback(route.close)
        route.open()
        if (decoded := route.read()) is None:
            raise UserError("it gave no frame")
        on_failure.pop_all()
    return decoded
