"""Warnings that tell the user why a camera misses objects, so that detection never fails silently."""

import logging
import math

from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Trouble

log = logging.getLogger(__name__)

REPEAT_AFTER_SECONDS = 600.0  # A warning is repeated only after its cause has been absent for this long.
ADVICE = {
    Trouble.PANNING: (
        "The camera pans, and --detector motion misses objects while it does. Hold the camera still, or use what needs "
        "no background: --detector learned (see train-detector), yolo, face or glyphs."
    ),
    Trouble.WEATHER: (
        "Rain or snow fills the picture, so small objects that are lighter than their ground are missed while it "
        "lasts. A hood over the lens helps, and so does a lamp that is further from it."
    ),
    Trouble.UNREADABLE: (
        "The picture changes so much from frame to frame that objects are missed. Look at it for noise, flicker or a "
        "loose mount, and lower the camera's gain or fix its exposure."
    ),
    Trouble.CROWDED: (
        "A frame has over 2,000 boxes, and only the surest of them are followed. Lower --sensitivity, raise "
        "--min-size, or add a zone with only = true."
    ),
}


class TroubleLog:
    def __init__(self) -> None:
        self._seen_at: dict[tuple[int, Trouble], float] = {}

    def note(self, result: Result) -> None:
        if result.trouble:
            frame, key = result.frame, (result.frame.source, result.trouble)
            if frame.time - self._seen_at.get(key, -math.inf) > REPEAT_AFTER_SECONDS:
                log.warning("%s: %s", frame.source_name, ADVICE[result.trouble])
            self._seen_at[key] = frame.time
