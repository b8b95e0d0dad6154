"""The loop's health, for Prometheus and for /healthz."""

import time
from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.sources.feeds import Feed

STALE_SECONDS = 5.0


def is_up(feed: Feed) -> bool:
    return not feed.problem and feed.last_frame_at is not None and time.monotonic() - feed.last_frame_at < STALE_SECONDS


class LoopCollector:
    def __init__(self, stats: Stats) -> None:
        self._stats = stats

    def collect(self) -> Iterator[Metric]:
        stats, labels = self._stats, ["number", "source"]
        yield CounterMetricFamily("edgecaps_frames", "Frames processed", stats.frames)
        yield CounterMetricFamily("edgecaps_tracks", "Tracks begun", stats.tracks)
        yield GaugeMetricFamily("edgecaps_frames_per_second", "Recent frame rate", stats.recent_fps())
        yield GaugeMetricFamily(
            "edgecaps_latency_seconds", "Recent median age of a frame at its result", stats.recent_latency_ms() / 1000
        )
        up = GaugeMetricFamily("edgecaps_source_up", "Whether the source gives frames", labels=labels)
        dropped = CounterMetricFamily("edgecaps_dropped_frames", "Frames replaced by a newer one", labels=labels)
        reconnects = CounterMetricFamily("edgecaps_reconnects", "Times that the source came back", labels=labels)
        for number, feed in enumerate(stats.feeds):
            for family, value in (up, is_up(feed)), (dropped, feed.dropped), (reconnects, feed.reconnects):
                family.add_metric([str(number), feed.source.name], value)
        yield from (up, dropped, reconnects)
