"""Prometheus metrics for the loop's health, counts and readings."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN


class LoopCollector:
    def __init__(self, stats: Stats) -> None:
        self._stats = stats

    def collect(self) -> Iterator[Metric]:
        stats, labels = self._stats, ["number", "source"]
        yield CounterMetricFamily("edgecaps_frames", "Frames processed", stats.frames)
        yield CounterMetricFamily("edgecaps_tracks", "Tracks begun", stats.tracks)
        yield GaugeMetricFamily("edgecaps_frames_per_second", "Recent frame rate", stats.total_fps())
        yield GaugeMetricFamily(
            "edgecaps_latency_seconds", "Recent median age of a frame at its result", stats.recent_latency_ms() / 1000
        )
        up = GaugeMetricFamily("edgecaps_source_up", "Whether the source gives frames", labels=labels)
        dropped = CounterMetricFamily("edgecaps_dropped_frames", "Frames replaced by a newer one", labels=labels)
        reconnects = CounterMetricFamily("edgecaps_reconnects", "Times that the source came back", labels=labels)
        for number, feed in enumerate(stats.feeds):
            for family, value in (up, feed.is_up), (dropped, feed.dropped), (reconnects, feed.reconnects):
                family.add_metric([str(number), feed.source.name], value)
        yield from (up, dropped, reconnects)


class CountCollector:
    def __init__(self, latest: dict[int, Result]) -> None:
        self._latest = latest

    def collect(self) -> Iterator[Metric]:
        source, zone = ["number", "source"], ["number", "source", "zone", "label"]
        crossings = CounterMetricFamily(
            "edgecaps_crossings", "Of a line", labels=[*source, "line", "direction", "label"]
        )
        zones: dict[str, CounterMetricFamily | GaugeMetricFamily] = {
            "entries": CounterMetricFamily("edgecaps_zone_entries", "Tracks that entered", labels=zone),
            "seconds": CounterMetricFamily("edgecaps_zone_seconds", "Time that tracks spent", labels=zone),
            "occupancy": GaugeMetricFamily("edgecaps_zone_occupancy", "Objects inside", labels=zone),
        }
        readings = GaugeMetricFamily("edgecaps_reading", "A zone's settled value", labels=[*source, "zone"])
        for number, result in self._latest.copy().items():
            own = [str(number), result.frame.source_name]
            # Counters use the final counts, because a Prometheus counter must not decrease when a label changes.
            for name, kinds in result.final_counts.items():
                for kind, final in kinds.items():
                    now = result.counts[name][kind]
                    amounts = {UNKNOWN: 0.0} | dict.fromkeys(now, 0) | (now if kind == "occupancy" else final)
                    for label, amount in amounts.items():
                        if kind in zones:
                            zones[kind].add_metric([*own, name, label], amount)
                        else:
                            crossings.add_metric([*own, name, kind, label], amount)
            for name, value in result.values.items():
                if value is not None:
                    readings.add_metric([*own, name], value)
        yield from (crossings, *zones.values(), readings)
