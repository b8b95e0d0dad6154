"""The loop's performance statistics, kept in bounded memory."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from edgecaps_runtime.result import Result
from edgecaps_runtime.sources.feeds import STALE_SECONDS, Feed

STAGES = ("decode", "detect", "crop", "classify", "track", "output")
KEPT_FRAMES = 2000
RECENT_FRAMES = 60


class Stats:
    def __init__(self, feeds: Sequence[Feed]) -> None:
        self.feeds = feeds
        self.frames = self.tracks = 0
        self.milliseconds = {name: deque[float](maxlen=KEPT_FRAMES) for name in (*STAGES, "wait", "age")}
        self._finished = [deque[float](maxlen=RECENT_FRAMES) for _ in feeds]
        self._started = 0.0

    def record(self, results: Sequence[Result], seconds: dict[str, float]) -> None:
        now = time.monotonic()
        for result in results:
            frame = result.frame
            self._started = self._started or frame.captured - frame.decode_seconds
            self.frames += 1
            self.tracks += sum(change.kind == "began" for change in result.changes)
            self._finished[frame.source].append(now)
            self.milliseconds["wait"].append(1000 * frame.wait_seconds)
            self.milliseconds["decode"].append(1000 * frame.decode_seconds)
            self.milliseconds["age"].append(1000 * (now - frame.captured))
            for stage in STAGES[1:]:
                self.milliseconds[stage].append(1000 * seconds.get(stage, 0) / len(results))

    def recent_fps(self, source: int) -> float:
        finished = self._finished[source].copy()
        now = time.monotonic()
        is_running = len(finished) > 1 and now - finished[-1] < STALE_SECONDS
        return (len(finished) - 1) / (now - finished[0]) if is_running else 0.0

    def total_fps(self) -> float:
        return sum(map(self.recent_fps, range(len(self.feeds))))

    def recent_latency_ms(self) -> float:
        """Returns the median time from capture to result."""
        ages = sorted(list(self.milliseconds["age"].copy())[-RECENT_FRAMES:])
        return ages[len(ages) // 2] if ages else 0.0

    def summary(self) -> dict[str, Any]:
        seconds = max(times[-1] for times in self._finished if times) - self._started if self.frames else 0.0
        return {
            "frames": self.frames,
            "dropped": sum(feed.dropped for feed in self.feeds),
            "tracks": self.tracks,
            "seconds": round(seconds, 3),
            "fps": round(self.frames / seconds, 1) if seconds else 0.0,
        }
