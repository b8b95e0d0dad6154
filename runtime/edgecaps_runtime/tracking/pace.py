"""The pace of a costly detector: in which frames it searches. In the others, optical flow carries the tracks."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.types import WEAK_SCORE, Array


class PaceRules(NamedTuple):
    longest: float = 0.4  # seconds between two searches of a calm picture
    busy: float = 0.2  # seconds, while objects appear, or flow loses one that moves
    step: float = 1.0  # sizes that a fast object may move between two searches
    fast: float = 0.8  # the quantile of the tracks' speeds that counts as fast
    memory: float = 5.0  # seconds for which a speed is remembered, since the next object may be as fast
    slow_camera: float = 0.09  # seconds between frames. Flow does not bridge several such intervals.
    turns: int = 4  # Cameras begin at this many different points of their interval, and so take turns.


RULES = PaceRules()


class Pace:
    def __init__(self, source: int) -> None:
        self._searched_at = -np.inf
        self._head_start = source % RULES.turns / RULES.turns
        self._interval = 0.0
        self._speed = 0.0  # sizes a second

    def is_due(self, time: float, frame_interval: float) -> bool:
        """The frame that is nearest to the planned time is searched, and so is every frame of a slow camera."""
        return frame_interval > RULES.slow_camera or time + frame_interval / 2 >= self._searched_at + self._interval

    def note_search(self, time: float, tracks: Array) -> None:
        moving = tracks[(tracks["id"] > 0) & tracks["has_travelled"] & (tracks["misses"] == 0)]
        self._speed *= np.exp((self._searched_at - time) / RULES.memory)
        if len(moving):
            speeds = np.sort(np.hypot(*moving["velocity"].T) / moving["size"])
            self._speed = max(self._speed, speeds[int(RULES.fast * len(speeds))])
        is_new = (tracks["hits"] <= 2) & (tracks["best_score"] >= WEAK_SCORE) & (tracks["misses"] == 0)
        is_busy = is_new.any() or not moving["is_followed"].all()
        interval = min(RULES.busy if is_busy else RULES.longest, RULES.step / max(self._speed, 1e-9))
        # A lone newcomer is looked at again at once, so that it is shown soon. That costs little in an empty picture.
        if is_new.any() and not tracks["id"].any():
            interval = 0.0
        self._interval = interval * (1 - self._head_start)
        self._head_start = 0.0
        self._searched_at = time
