"""A sink that publishes counts, occupancy and readings as Home Assistant sensors, through MQTT discovery."""

import itertools
import json
import logging
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

from edgecaps_runtime.analytics.zones import Regions
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.inference.metadata import REJECTED
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.device_classes import meter_config
from edgecaps_runtime.sources.feeds import Feed
from edgecaps_runtime.system.broker import Broker
from edgecaps_runtime.system.files import sha256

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
    """A sink that makes each camera a Home Assistant device, whose sensors are available while frames arrive."""

    def __init__(self, broker: Broker, feeds: Sequence[Feed], setups: Sequence[CameraSetup]) -> None:
        self._broker, self._feeds, self._closing = broker, feeds, threading.Event()
        self._names = [setup.name for setup in setups]
        self._classes, self._regions = [setup.labels.classes for setup in setups], [setup.regions for setup in setups]
        self._sensors: list[dict[_Topics, _Sensor]] = [{} for _ in setups]
        for number in range(len(setups)):
            self._announce_all(number)
        if not any(self._sensors):
            log.warning("Home Assistant gets no sensors. Add [[lines]] or [[zones]] to the --config.")
        self._watcher = threading.Thread(target=self._watch_cameras, name="availability", daemon=True)
        self._watcher.start()

    def write(self, result: Result) -> None:
        camera = result.frame.source
        if result.regions is not self._regions[camera]:
            self._regions[camera] = result.regions
            self._announce_all(camera)
        for topics, sensor in self._sensors[camera].items():
            # Home Assistant takes the payload "None" for an unknown state.
            self._broker.retain(topics.state, str(sensor.state(result))[:MAX_STATE_LENGTH])

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()

    def _announce_all(self, camera: int) -> None:
        """Publishes the discovery config of each of a camera's sensors.

        A user may delete a line or zone in the browser during the run. The sensors of that line or zone are then
        removed with empty retained messages.
        """
        sensors = _sensors(self._regions[camera], self._classes[camera])
        before, self._sensors[camera] = self._sensors[camera], {self._announce(camera, one): one for one in sensors}
        for topic in itertools.chain(*before.keys() - self._sensors[camera].keys()):
            self._broker.retain(topic, "")

    def _announce(self, camera: int, sensor: _Sensor) -> _Topics:
        broker, feed = self._broker, self._feeds[camera]
        name = self._names[camera]  # A camera with a name keeps its sensors when the config's cameras are reordered.
        device, own = _identifier(broker.prefix, name or str(camera)), _identifier(*sensor.name)
        topics = _Topics(f"{DISCOVERY}/sensor/{device}/{own}/config", f"{self._topic(camera)}/{own}")
        config = {
            "name": " ".join(sensor.name),
            "unique_id": f"{device}_{own}",
            "state_topic": topics.state,
            "availability": [{"topic": broker.availability}, {"topic": self._availability(camera)}],
            "availability_mode": "all",
            "device": {
                "identifiers": [device],
                "name": name or broker.prefix.replace("/", " ") + f" {camera}" * (len(self._feeds) > 1),
                "manufacturer": "edgecaps",
                "model": feed.source.name,
            },
            "origin": {"name": "edgecaps", "sw_version": version("edgecaps")},
        }
        broker.retain(topics.config, json.dumps(config | sensor.config))
        return topics

    def _topic(self, camera: int) -> str:
        name = self._names[camera]
        return f"{self._broker.prefix}/cameras/{_identifier(name) if name else camera}"

    def _availability(self, camera: int) -> str:
        return f"{self._topic(camera)}/availability"

    def _watch_cameras(self) -> None:
        """Publishes each camera's availability.

        This needs its own thread, since a camera that is down gives no results.
        """
        is_last = False
        while not is_last:
            is_last = self._closing.wait(0.2)
            for number, feed in enumerate(self._feeds):
                self._broker.retain(self._availability(number), "online" if feed.is_up else "offline")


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


def _identifier(*names: str) -> str:
    """Returns an id made only of the characters that MQTT discovery allows.

    A hash of the names is appended, so that names that differ only in disallowed characters get different ids.
    """
    return re.sub(r"[^a-z0-9]+", "_", "_".join(names).lower())[:60] + "_" + sha256(json.dumps(names).encode())[:8]
