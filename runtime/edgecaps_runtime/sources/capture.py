"""A source with several routes, or ways to decode it, such as GStreamer and FFmpeg. The first that works is used."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import Decoded, DecodedFrames, GeneratorSource, Source
from edgecaps_runtime.types import DEFAULT_FPS

log = logging.getLogger(__name__)


class Capture(GeneratorSource):
    """Each route is a source that is named after its library, and whose errors give only a reason."""

    def __init__(self, name: str, routes: Sequence[Source], advice: str) -> None:
        self.name = name
        self.routes = routes
        self.advice = advice
        self.route = routes[0]
        self.live = self.route.live
        self.fps = DEFAULT_FPS

    def frames(self) -> DecodedFrames:
        frames = self._open_best()
        given = 0
        first_time = last_time = None
        failure = None
        while True:
            try:
                with closing(self.route):
                    for decoded in frames:
                        if failure:
                            log.warning("%s The CPU decodes the rest.", failure)
                            failure = None
                        if not given:
                            first_time = decoded.timestamp
                        last_time = decoded.timestamp
                        given += 1
                        yield decoded
            except UserError as reason:
                failure = f"{self.name} stopped after {given} frames ({self.route.name}: {reason})."
            if self.live or self.route is self.routes[-1] or not (failure or self._is_short()):
                break
            frames, _ = self._open_one_of(self.routes[-1:])
            frames = self._rest(frames, given, first_time, last_time)
        if failure:
            raise UserError(f"{failure} {self.advice}")

    def _is_short(self) -> bool:
        """Whether a route that has ended without an error is known to have left out frames."""
        return False

    def _rest(
        self, frames: Iterator[Decoded], given: int, first_time: float | None, last_time: float | None
    ) -> Iterator[Decoded]:
        """Yields the frames of a reopened file that have not been given yet, with the first route's timestamps."""
        shift = 0.0
        is_new = False
        for index, decoded in enumerate(frames):
            if not index and first_time is not None and decoded.timestamp is not None:
                shift = first_time - decoded.timestamp
            timestamp = None if decoded.timestamp is None else decoded.timestamp + shift
            if last_time is None or timestamp is None:
                is_new |= index >= given
            else:
                is_new |= timestamp > last_time + 0.25 / max(self.fps, self.route.fps)
            if is_new:
                yield decoded._replace(timestamp=timestamp)

    def _open_best(self) -> Iterator[Decoded]:
        frames, failures = self._open_one_of(self.routes)
        # The camera may have come online only after the preferred route had failed.
        if failures and self.live:
            self.route.close()
            frames, failures = self._open_one_of(self.routes)
        if failures:
            log.warning("%s: the hardware decoder gave no frame (%s), so the CPU decodes it.", self.name, failures)
        self.fps = self.route.fps if 0 < self.route.fps <= 1000 else DEFAULT_FPS
        return frames

    def _open_one_of(self, routes: Sequence[Source]) -> tuple[Iterator[Decoded], str]:
        """Opens the first route that gives a frame. Returns its frames, and why the routes before it failed."""
        failures: list[str] = []
        for route in routes:
            self.route = route
            try:
                first = iter([first_frame(route)])  # Unlike a list, an iterator lets go of the frame.
                return itertools.chain(first, iter(route.read, None)), "; ".join(failures)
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
