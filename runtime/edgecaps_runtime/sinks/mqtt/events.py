"""A sink that publishes over MQTT when a track is named, crosses a line or ends, or a count or a reading changes."""

import json
from typing import Any

from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.mqtt.broker import Broker


class Mqtt(Sink):
    """Labels and names go in payloads, never in topics."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._last: dict[tuple[int, str], object] = {}

    def write(self, result: Result) -> None:
        self._broker.has_camera |= result.frame.live
        for kind, found in result.changes:
            if kind != "began":  # Subscribers act on labels, and a track that has just begun has no label yet.
                self._publish("tracks", {"event": kind} | result.header() | found.to_json())
        for crossing in result.crossings:
            self._publish("crossings", result.header() | crossing._asdict())
        for name, counts in result.counts.items():
            self._publish_counts(result, name, counts)
            if result.frame.is_last and "occupancy" in counts:  # A subscriber must not keep the last objects for ever.
                self._publish_counts(result, name, counts | {"occupancy": {}})
        for zone, reading in result.readings.items():
            if self._is_new(result, zone, reading):
                message = {"zone": zone, "reading": reading, "value": result.values[zone]}
                self._publish("readings", result.header() | message)

    def _publish_counts(self, result: Result, name: str, counts: dict[str, Any]) -> None:
        if self._is_new(result, name, counts | {"seconds": None}):  # A zone's seconds change with every frame.
            self._publish("counts", result.header() | {"name": name} | counts)

    def _is_new(self, result: Result, name: str, state: object) -> bool:
        before = self._last.get((result.frame.source, name))
        self._last[result.frame.source, name] = state
        return state != before

    def _publish(self, topic: str, message: dict[str, Any]) -> None:
        self._broker.publish(f"{self._broker.prefix}/{topic}", json.dumps(message))
