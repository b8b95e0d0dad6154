"""The state of each camera and output: working, or the reason why not. Everything that shows health reads it here."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from edgecaps_runtime.result import Result
from edgecaps_runtime.sources.feeds import STALE_SECONDS, Feed
from edgecaps_runtime.types import Trouble

log = logging.getLogger(__name__)

STALE_FRAMES = 3  # A slow camera is down only after this many of its intervals.
REPEAT_AFTER_SECONDS = 600.0  # A warning is repeated only after its cause has been absent for this long.


class State(str, Enum):
    WORKING = "working"
    DOWN = "down"
    DARK = "dark"
    FROZEN = "frozen"
    MOVED = "moved"
    UNREADABLE = "unreadable"
    CANNOT_WRITE = "cannot write"


class Diagnosis(NamedTuple):
    state: State
    advice: str


TROUBLES = {
    Trouble.DARK: Diagnosis(
        State.DARK, "The picture is dark or blank, so nothing is counted. Check the lens and the light."
    ),
    Trouble.FROZEN: Diagnosis(
        State.FROZEN, "The picture is frozen, so nothing is counted. Restart the camera or its recorder."
    ),
    Trouble.MOVED: Diagnosis(
        State.MOVED,
        "The camera shows another view than its lines and zones belong to. Turn it back, or draw them again.",
    ),
    Trouble.PANNING: Diagnosis(
        State.MOVED,
        "The camera pans, and --detector motion misses objects while it does. Hold the camera still, or use what needs "
        "no background: --detector learned (see train-detector), yolo, face or glyphs.",
    ),
    Trouble.WEATHER: Diagnosis(
        State.UNREADABLE,
        "Rain or snow fills the picture, so small objects that are lighter than their ground are missed while it "
        "lasts. A hood over the lens helps, and so does a lamp that is further from it.",
    ),
    Trouble.UNREADABLE: Diagnosis(
        State.UNREADABLE,
        "The picture changes so much from frame to frame that objects are missed. Look at it for noise, flicker or a "
        "loose mount, and lower the camera's gain or fix its exposure.",
    ),
    Trouble.CROWDED: Diagnosis(
        State.UNREADABLE,
        "A frame has over 2,000 boxes, and only the surest of them are followed. Lower --sensitivity, raise "
        "--min-size, or add a zone with only = true.",
    ),
}


class Health:
    """The loop notes its results here, and any thread may read."""

    def __init__(self, feeds: Sequence[Feed]) -> None:
        self.feeds = feeds
        self.outputs: dict[str, Callable[[], str | None]] = {}  # Each says why it cannot write, if it cannot.
        self._fresh_until = [-math.inf] * len(feeds)
        self._captured = [math.inf] * len(feeds)
        self._troubles: list[Trouble | None] = [None] * len(feeds)
        self._last_seen: dict[tuple[int, Trouble], float] = {}

    def note(self, result: Result) -> None:
        frame = result.frame
        number = frame.source
        interval = max(1 / frame.fps, min(frame.captured - self._captured[number], 1 / frame.fps + STALE_SECONDS))
        self._captured[number] = frame.captured
        self._fresh_until[number] = time.monotonic() + max(STALE_SECONDS, STALE_FRAMES * interval)
        self._troubles[number] = result.trouble
        if trouble := result.trouble:
            if frame.time - self._last_seen.get((number, trouble), -math.inf) > REPEAT_AFTER_SECONDS:
                log.warning("%s: %s", frame.source_name, TROUBLES[trouble].advice)
            self._last_seen[number, trouble] = frame.time

    def of_camera(self, number: int) -> State:
        if self.feeds[number].problem or time.monotonic() > self._fresh_until[number]:
            return State.DOWN
        trouble = self._troubles[number]
        return TROUBLES[trouble].state if trouble else State.WORKING

    def of_outputs(self) -> dict[str, State]:
        return {name: State.CANNOT_WRITE if why() else State.WORKING for name, why in self.outputs.copy().items()}

    def advice(self, number: int) -> str | None:
        if problem := self.feeds[number].problem:
            return str(problem)
        trouble = self._troubles[number]
        return TROUBLES[trouble].advice if trouble and self.of_camera(number) != State.DOWN else None

    def output_problems(self) -> list[str]:
        reasons = {name: why() for name, why in self.outputs.copy().items()}
        return [f"{name}: cannot write ({reason})" for name, reason in reasons.items() if reason]

    def problems(self) -> list[str]:
        """Returns a line for each camera and output that does not work. A file that has ended is no problem."""
        problems = []
        for number, feed in enumerate(self.feeds):
            state = State.WORKING if feed.ended else self.of_camera(number)
            if state == State.DOWN:
                problems.append(f"no frames from source {number}: down")
            elif state != State.WORKING:
                problems.append(f"source {number}: {state.value}")
        return problems + self.output_problems()
