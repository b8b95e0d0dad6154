"""A camera, a stream or a file, opened by the first of its routes that gives a frame."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import Source
from edgecaps_runtime.types import DEFAULT_FPS, Array

log = logging.getLogger(__name__)


class Capture:
    """Each route is a source that is named for its library, and whose errors give only a reason."""

    def __init__(self, name: str, routes: Sequence[Source], advice: str) -> None:
        self.name, self.routes, self.advice = name, routes, advice
        self.live, self.fps = routes[0].live, DEFAULT_FPS
        self._route, self._given = routes[0], 0
        self._first: Array | None = None

    def open(self) -> None:
        failures = self._open_one_of(self.routes)
        if failures and self.live:  # the camera may have come up only after the better route was tried
            self.close()
            failures = self._open_one_of(self.routes)
        if failures:
            log.warning("%s: the hardware decoder gave no frame (%s), so the CPU decodes it.", self.name, failures)
        self.live, self.fps = self._route.live, self._route.fps if 0 < self._route.fps <= 1000 else DEFAULT_FPS

    def read(self) -> Array | None:
        first, self._first = self._first, None
        try:
            image = self._route.read() if first is None else first
        except UserError as reason:
            return self._resume(f"{self.name} stopped after {self._given} frames ({self._route.name}: {reason}).")
        self._given += 1
        return image

    def close(self) -> None:
        self._first, self._given = None, 0
        self._route.close()

    def _open_one_of(self, routes: Sequence[Source]) -> str:
        """Returns why the routes before it failed."""
        failures: list[str] = []
        for route in routes:
            try:
                self._route, self._first = route, first_frame(route)
                return "; ".join(failures)
            except UserError as reason:
                failures.append(f"{route.name}: {reason}")
        raise UserError(f"Cannot open {self.name} ({'; '.join(failures)}). {self.advice}")

    def _resume(self, failure: str) -> Array | None:
        """A file goes on where it stopped, by its next route."""
        given, others = self._given, self.routes[self.routes.index(self._route) + 1 :]
        if self.live or not others:
            raise UserError(f"{failure} {self.advice}")
        self.close()
        self._open_one_of(others)
        if any(self.read() is None for _ in range(given)) or (image := self.read()) is None:
            raise UserError(f"{failure} {self.advice}")
        log.warning("%s The CPU decodes the rest.", failure)
        return image


def first_frame(route: Source) -> Array:
    """Open `route`. It is left open only if it gives a frame."""
    with ExitStack() as on_failure:
        on_failure.callback(route.close)
        route.open()
        if (image := route.read()) is None:
            raise UserError("it gave no frame")
        on_failure.pop_all()
    return image
