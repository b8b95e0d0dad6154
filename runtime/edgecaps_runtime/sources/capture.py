"""A camera, a stream or a file, opened by the first of its routes that gives a frame."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import Decoded, Source
from edgecaps_runtime.types import DEFAULT_FPS

log = logging.getLogger(__name__)


class Capture:
    """Each route is a source that is named for its library, and whose errors give only a reason."""

    def __init__(self, name: str, routes: Sequence[Source], advice: str) -> None:
        self.name, self.routes, self.advice = name, routes, advice
        self.live, self.fps = routes[0].live, DEFAULT_FPS
        self.route, self._given = routes[0], 0
        self._first: Decoded | None = None
        self._timestamps: list[float | None] = []  # the first and the last that were given
        self._shift = 0.0  # from this route's timestamps to the first route's

    def open(self) -> None:
        failures = self._open_one_of(self.routes)
        if failures and self.live:  # the camera may have come up only after the better route was tried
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
        """A file goes on where it stopped, by its last route."""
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
        """Returns why the routes before it failed."""
        failures: list[str] = []
        for route in routes:
            try:
                self.route, self._first = route, first_frame(route)
                return "; ".join(failures)
            except UserError as reason:
                failures.append(f"{route.name}: {reason}")
        raise UserError(f"Cannot open {self.name} ({'; '.join(failures)}). {self.advice}")


def first_frame(route: Source) -> Decoded:
    """Open `route`. It is left open only if it gives a frame."""
    with ExitStack() as on_failure:
        on_failure.callback(route.close)
        route.open()
        if (decoded := route.read()) is None:
            raise UserError("it gave no frame")
        on_failure.pop_all()
    return decoded
