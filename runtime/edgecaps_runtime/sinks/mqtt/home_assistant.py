"""A sink that publishes counts, occupancy and readings as Home Assistant sensors, through MQTT discovery."""

import json
import logging
import threading
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.health import State
from edgecaps_runtime.imaging.crop_files import REJECTED
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.mqtt.broker import Broker
from edgecaps_runtime.sinks.mqtt.device_classes import meter_config
from edgecaps_runtime.sinks.mqtt.health import camera_topic, identifier

log = logging.getLogger(__name__)

DISCOVERY = "homeassistant"
MAX_LABELS = 12  # With more, a sensor for each label would make the totals hard to find.
MAX_STATE_LENGTH = 255
_RISING = {"state_class": "total_increasing"}  # Home Assistant allows for such a counter starting again.
_KINDS = {
    "in": _RISING,
    "out": _RISING,
    "entries": _RISING,
    "occupancy": {"state_class": "measurement"},
    "seconds": _RISING | {"device_class": "duration", "unit_of_measurement": "s"},
}


class HomeAssistant(Sink):
    """Makes each camera a Home Assistant device, whose sensors are available while the camera works."""

    def __init__(self, broker: Broker, source_names: Sequence[str], setups: Sequence[CameraSetup]) -> None:
        self._broker = broker
        self._source_names = source_names
        self._setups = setups
        self._regions = [setup.regions for setup in setups]
        self._sensors: list[dict[tuple[str, str], tuple[str, ...]]] = [{} for _ in setups]  # names by their topics
        self._latest: dict[int, Result] = {}
        self._prefix = ""
        self._lock = threading.Lock()
        if not any(_sensors(regions, []) for regions in self._regions):
            log.warning("Home Assistant gets no counts. Add [[lines]] or [[zones]] to the --config.")
        broker.when_named(self._begin)

    def write(self, result: Result) -> None:
        with self._lock:
            self._latest[result.frame.source] = result
            if self._prefix:
                self._publish(result)

    def _begin(self, prefix: str) -> None:
        with self._lock:
            self._prefix = prefix
            for camera in range(len(self._setups)):
                self._announce_health(camera)
                self._announce_all(camera)
            for result in self._latest.values():
                self._publish(result)

    def _publish(self, result: Result) -> None:
        camera = result.frame.source
        if result.regions is not self._regions[camera]:
            self._regions[camera] = result.regions
            self._announce_all(camera)
        for (_, state_topic), name in self._sensors[camera].items():
            # Home Assistant takes the payload "None" for an unknown state.
            self._broker.retain(state_topic, str(_state(result, *name))[:MAX_STATE_LENGTH])

    def _announce_all(self, camera: int) -> None:
        before = self._sensors[camera]
        sensors = _sensors(self._regions[camera], self._setups[camera].labels.classes)
        self._sensors[camera] = {self._announce(camera, name, config): name for name, config in sensors.items()}
        # Empty messages remove the sensors of a line or a zone that was deleted on the live page.
        for config_topic, state_topic in before.keys() - self._sensors[camera].keys():
            self._broker.retain(config_topic, "")
            self._broker.retain(state_topic, "")

    def _announce_health(self, camera: int) -> None:
        """This sensor says why the others are unavailable, so it stays available itself."""
        config = {
            "name": "health",
            "state_topic": f"{self._topic(camera)}/health",
            "availability": [{"topic": self._broker.availability}],
            "device_class": "enum",
            "options": [state.value for state in State],
            "entity_category": "diagnostic",
        }
        self._announce(camera, ("", "health"), config)  # No line or zone has an empty name, so the id is unique.

    def _announce(self, camera: int, name: tuple[str, ...], config: dict[str, Any]) -> tuple[str, str]:
        """Publishes a sensor's discovery config, and returns its config topic and its state topic."""
        camera_name = self._setups[camera].name  # A named camera keeps its sensors when the cameras are reordered.
        device = identifier(self._prefix, camera_name or str(camera))
        default_name = self._prefix.replace("/", " ")
        if len(self._setups) > 1:
            default_name += f" {camera}"
        sensor = identifier(*name)
        config_topic = f"{DISCOVERY}/sensor/{device}/{sensor}/config"
        state_topic = f"{self._topic(camera)}/{sensor}"
        defaults = {
            "name": " ".join(name),
            "unique_id": f"{device}_{sensor}",
            "state_topic": state_topic,
            "availability": [{"topic": self._broker.availability}, {"topic": f"{self._topic(camera)}/availability"}],
            "availability_mode": "all",
            "device": {
                "identifiers": [device],
                "name": camera_name or default_name,
                "manufacturer": "edgecaps",
                "model": self._source_names[camera],
            },
            "origin": {"name": "edgecaps", "sw_version": version("edgecaps")},
        }
        self._broker.retain(config_topic, json.dumps(defaults | config))
        return config_topic, state_topic

    def _topic(self, camera: int) -> str:
        return camera_topic(self._prefix, camera, self._setups[camera].name)


def check_meters(regions: Sequence[Regions]) -> None:
    """Raises UserError for a meter with a wrong unit, before any sensor is announced."""
    for of_camera in regions:
        _sensors(of_camera, [])


def _sensors(regions: Regions, classes: Sequence[str]) -> dict[tuple[str, ...], dict[str, Any]]:
    """Returns each sensor's config, by the parts of its name."""
    labels = [label for label in classes if label != REJECTED] if len(classes) <= MAX_LABELS else []
    sensors: dict[tuple[str, ...], dict[str, Any]] = {}
    for name, kinds in regions.counted().items():
        for kind in kinds:
            sensors[name, kind] = _KINDS[kind]
            sensors |= {(name, kind, label): _KINDS[kind] for label in labels}
    for zone in regions.zones:
        if zone.reading:
            sensors |= {(zone.name,): meter_config(zone.name, zone.reading), (zone.name, "text"): {}}
    return sensors


def _state(result: Result, name: str, kind: str | None = None, label: str | None = None) -> object:
    if kind is None:
        return result.values[name]
    if kind == "text":
        return result.readings[name]
    if kind == "occupancy" and result.frame.is_last:  # The broker retains this state after the tracks have ended.
        return 0
    if label is None:
        # The sum is rounded first, so that rounding errors in the labels' amounts cannot make the total decrease.
        return int(round(sum(result.counts[name][kind].values()), 1))
    counts = result.counts if kind == "occupancy" else result.final_counts
    return int(counts[name][kind].get(label, 0))
