"""Prometheus metrics for the loop's health, counts and readings."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge

from edgecaps_runtime.health import Health, State
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import UNKNOWN

_SOURCE = ["number", "source"]
_ZONE = [*_SOURCE, "zone", "label"]


@dataclass(eq=False)  # A registry hashes its collectors.
class Collector:
    stats: Stats
    health: Health
    latest: dict[int, Result]  # by source

    def collect(self) -> list[Metric]:
        return [*self._loop(), *self._states(), *self._counts()]

    def _loop(self) -> Iterator[Metric]:
        yield Counter("edgecaps_frames", "Frames processed", self.stats.frames)
        yield Counter("edgecaps_tracks", "Tracks begun", self.stats.tracks)
        yield Gauge("edgecaps_frames_per_second", "Recent frame rate", self.stats.total_fps())
        latency = self.stats.recent_latency_ms() / 1000
        yield Gauge("edgecaps_latency_seconds", "Recent median age of a frame at its result", latency)
        up = Gauge("edgecaps_source_up", "Whether the source gives frames", labels=_SOURCE)
        dropped = Counter("edgecaps_dropped_frames", "Frames replaced by a newer one", labels=_SOURCE)
        reconnects = Counter("edgecaps_reconnects", "Times that the source came back", labels=_SOURCE)
        for number, feed in enumerate(self.stats.feeds):
            source = [str(number), feed.source.name]
            up.add_metric(source, self.health.of_camera(number) != State.DOWN)
            dropped.add_metric(source, feed.dropped)
            reconnects.add_metric(source, feed.reconnects)
        yield from (up, dropped, reconnects)

    def _states(self) -> list[Metric]:
        about = "1 for the state that it is in"
        cameras = Gauge("edgecaps_source_state", about, labels=[*_SOURCE, "state"])
        for number, feed in enumerate(self.health.feeds):
            current = self.health.of_camera(number)
            for state in State:
                if state != State.CANNOT_WRITE:
                    cameras.add_metric([str(number), feed.source.name, state.value], state == current)
        outputs = Gauge("edgecaps_output_state", about, labels=["output", "state"])
        for name, current in self.health.of_outputs().items():
            for state in State.WORKING, State.CANNOT_WRITE:
                outputs.add_metric([name.encode(errors="backslashreplace").decode(), state.value], state == current)
        return [cameras, outputs]

    def _counts(self) -> list[Metric]:
        crossings = Counter("edgecaps_crossings", "Of a line", labels=[*_SOURCE, "line", "direction", "label"])
        zones: dict[str, Counter | Gauge] = {
            "entries": Counter("edgecaps_zone_entries", "Tracks that entered", labels=_ZONE),
            "seconds": Counter("edgecaps_zone_seconds", "Time that tracks spent", labels=_ZONE),
            "occupancy": Gauge("edgecaps_zone_occupancy", "Objects inside", labels=_ZONE),
        }
        readings = Gauge("edgecaps_reading", "A zone's settled value", labels=[*_SOURCE, "zone"])
        for number, result in self.latest.copy().items():
            source = [str(number), result.frame.source_name]
            # A camera that does not see has no occupancy and no reading. Those of a file that has ended still hold.
            sees = self.health.of_camera(number) == State.WORKING or self.health.feeds[number].ended
            # Counters use the final counts, because a Prometheus counter must not decrease when a label changes.
            for name, kinds in result.final_counts.items():
                for kind, final in kinds.items():
                    if kind == "occupancy" and not sees:
                        continue
                    now = result.counts[name][kind]
                    amounts = {UNKNOWN: 0.0} | dict.fromkeys(now, 0) | (now if kind == "occupancy" else final)
                    for label, amount in amounts.items():
                        if kind in zones:
                            zones[kind].add_metric([*source, name, label], amount)
                        else:
                            crossings.add_metric([*source, name, kind, label], amount)
            for name, value in result.values.items():
                if value is not None and sees:
                    readings.add_metric([*source, name], value)
        return [crossings, *zones.values(), readings]
