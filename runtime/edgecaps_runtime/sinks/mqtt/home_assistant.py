"""A sink that publishes counts, occupancy and readings as Home Assistant sensors, through MQTT discovery."""

import itertools
import json
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.health import State
from edgecaps_runtime.inference.metadata import REJECTED
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.mqtt.broker import Broker
from edgecaps_runtime.sinks.mqtt.device_classes import meter_config
from edgecaps_runtime.sinks.mqtt.health import camera_topic, identifier

log = logging.getLogger(__name__)

DISCOVERY = "homeassistant"
# With more labels than this, a sensor for each label would make the sensors for the totals hard to find.
MAX_LABELS = 12
MAX_STATE_LENGTH = 255
# With "total_increasing", Home Assistant allows for a counter that starts again after a restart.
_RISING, _NOW = {"state_class": "total_increasing"}, {"state_class": "measurement"}
_KINDS = {
    "in": _RISING,
    "out": _RISING,
    "entries": _RISING,
    "occupancy": _NOW,
    "seconds": _RISING | {"device_class": "duration", "unit_of_measurement": "s"},
}


class _Sensor(NamedTuple):
    name: tuple[str, ...]
    config: dict[str, Any]
    state: Callable[[Result], object]


class _Topics(NamedTuple):
    config: str
    state: str


class HomeAssistant:
    """A sink that makes each camera a Home Assistant device, whose sensors are available while the camera works."""

    def __init__(self, broker: Broker, source_names: Sequence[str], setups: Sequence[CameraSetup]) -> None:
        self._broker, self._source_names = broker, source_names
        self._names = [setup.name for setup in setups]
        self._classes, self._regions = [setup.labels.classes for setup in setups], [setup.regions for setup in setups]
        self._sensors: list[dict[_Topics, _Sensor]] = [{} for _ in setups]
        self._latest: dict[int, Result] = {}
        self._prefix, self._lock = "", threading.Lock()
        if not any(any(_sensors(regions, [])) for regions in self._regions):
            log.warning("Home Assistant gets no counts. Add [[lines]] or [[zones]] to the --config.")
        broker.when_named(self._begin)

    def write(self, result: Result) -> None:
        with self._lock:
            self._latest[result.frame.source] = result
            if self._prefix:
                self._publish(result)

    def close(self) -> None:
        """Does nothing, because the connection to the broker is closed by the code that opened it."""

    def _begin(self, prefix: str) -> None:
        with self._lock:
            self._prefix = prefix
            for camera in range(len(self._names)):
                self._announce_health(camera)
                self._announce_all(camera)
            for result in self._latest.values():
                self._publish(result)

    def _publish(self, result: Result) -> None:
        camera = result.frame.source
        if result.regions is not self._regions[camera]:
            self._regions[camera] = result.regions
            self._announce_all(camera)
        for topics, sensor in self._sensors[camera].items():
            # Home Assistant takes the payload "None" for an unknown state.
            self._broker.retain(topics.state, str(sensor.state(result))[:MAX_STATE_LENGTH])

    def _announce_all(self, camera: int) -> None:
        """Publishes the discovery config of each of a camera's sensors.

        A user may delete a line or zone in the browser during the run. The sensors of that line or zone are then
        removed with empty retained messages.
        """
        sensors = _sensors(self._regions[camera], self._classes[camera])
        before, self._sensors[camera] = self._sensors[camera], {self._announce(camera, one): one for one in sensors}
        for topic in itertools.chain(*before.keys() - self._sensors[camera].keys()):
            self._broker.retain(topic, "")

    def _announce_health(self, camera: int) -> None:
        """This sensor says why the others are unavailable, so it stays available itself."""
        config = {
            "state_topic": f"{self._topic(camera)}/health",
            "availability": [{"topic": self._broker.availability}],
            "device_class": "enum",
            "options": [state.value for state in State],
            "entity_category": "diagnostic",
        }
        # No line or zone has an empty name, so this id is no other sensor's.
        self._announce(camera, _Sensor(("", "health"), config | {"name": "health"}, str))

    def _announce(self, camera: int, sensor: _Sensor) -> _Topics:
        name = self._names[camera]  # A camera with a name keeps its sensors when the config's cameras are reordered.
        device, own = identifier(self._prefix, name or str(camera)), identifier(*sensor.name)
        topics = _Topics(f"{DISCOVERY}/sensor/{device}/{own}/config", f"{self._topic(camera)}/{own}")
        config = {
            "name": " ".join(sensor.name),
            "unique_id": f"{device}_{own}",
            "state_topic": topics.state,
            "availability": [{"topic": self._broker.availability}, {"topic": f"{self._topic(camera)}/availability"}],
            "availability_mode": "all",
            "device": {
                "identifiers": [device],
                "name": name or self._prefix.replace("/", " ") + f" {camera}" * (len(self._names) > 1),
                "manufacturer": "edgecaps",
                "model": self._source_names[camera],
            },
            "origin": {"name": "edgecaps", "sw_version": version("edgecaps")},
        }
        self._broker.retain(topics.config, json.dumps(config | sensor.config))
        return topics

    def _topic(self, camera: int) -> str:
        return camera_topic(self._prefix, camera, self._names[camera])


def check_meters(regions: Sequence[Regions]) -> None:
    """Raises UserError for a zone that Home Assistant would reject, before any sensor is announced."""
    for own in regions:
        list(_sensors(own, []))


def _sensors(regions: Regions, classes: Sequence[str]) -> Iterator[_Sensor]:
    labels = [label for label in classes if label != REJECTED] if len(classes) <= MAX_LABELS else []
    for name, kinds in regions.counted().items():
        for kind in kinds:
            yield _Sensor((name, kind), _KINDS[kind], partial(_count, name, kind, None))
            for label in labels:
                yield _Sensor((name, kind, label), _KINDS[kind], partial(_count, name, kind, label))
    for zone in regions.zones:
        if zone.reading:
            yield _Sensor((zone.name,), meter_config(zone.name, zone.reading), partial(_value, zone.name))
            yield _Sensor((zone.name, "text"), {}, partial(_text, zone.name))


def _count(name: str, kind: str, label: str | None, result: Result) -> int:
    if label is None:
        # The sum is rounded first, so that rounding errors in the labels' amounts cannot make the total decrease.
        return int(round(sum(result.counts[name][kind].values()), 1))
    return int((result.counts if kind == "occupancy" else result.final_counts)[name][kind].get(label, 0))


def _value(zone: str, result: Result) -> float | None:
    return result.values[zone]


def _text(zone: str, result: Result) -> str | None:
    return result.readings[zone]
