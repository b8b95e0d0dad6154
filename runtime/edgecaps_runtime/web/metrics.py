"""Prometheus metrics for the loop's health, counts and readings."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edgecaps_runtime.health import Health, State
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN


class LoopCollector:
    def __init__(self, stats: Stats, health: Health) -> None:
        self._stats, self._health = stats, health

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
            is_up = self._health.of_camera(number) != State.DOWN
            for family, value in (up, is_up), (dropped, feed.dropped), (reconnects, feed.reconnects):
                family.add_metric([str(number), feed.source.name], value)
        yield from (up, dropped, reconnects)


class HealthCollector:
    def __init__(self, health: Health) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        about = "1 for the state that it is in"
        cameras = GaugeMetricFamily("edgecaps_source_state", about, labels=["number", "source", "state"])
        for number, feed in enumerate(self._health.feeds):
            own = self._health.of_camera(number)
            for state in State:
                if state != State.CANNOT_WRITE:
                    cameras.add_metric([str(number), feed.source.name, state.value], state == own)
        outputs = GaugeMetricFamily("edgecaps_output_state", about, labels=["output", "state"])
        for name, own in self._health.of_outputs().items():
            for state in State.WORKING, State.CANNOT_WRITE:
                outputs.add_metric([name.encode(errors="backslashreplace").decode(), state.value], state == own)
        yield from (cameras, outputs)


class CountCollector:
    def __init__(self, latest: dict[int, Result], health: Health) -> None:
        self._latest, self._health = latest, health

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
            # A camera that does not see has no occupancy and no reading. Those of a file that has ended still hold.
            sees = self._health.of_camera(number) == State.WORKING or self._health.feeds[number].ended
            # Counters use the final counts, because a Prometheus counter must not decrease when a label changes.
            for name, kinds in result.final_counts.items():
                for kind, final in kinds.items():
                    if kind == "occupancy" and not sees:
                        continue
                    now = result.counts[name][kind]
                    amounts = {UNKNOWN: 0.0} | dict.fromkeys(now, 0) | (now if kind == "occupancy" else final)
                    for label, amount in amounts.items():
                        if kind in zones:
                            zones[kind].add_metric([*own, name, label], amount)
                        else:
                            crossings.add_metric([*own, name, kind, label], amount)
            for name, value in result.values.items():
                if value is not None and sees:
                    readings.add_metric([*own, name], value)
        yield from (crossings, *zones.values(), readings)
