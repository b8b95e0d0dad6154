"""A sink that publishes health over MQTT. It has a thread of its own, since a camera that is down gives no results."""

import json
import re
import threading
from collections.abc import Sequence

from edgecaps_runtime.health import Health, State
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.mqtt.broker import Broker
from edgecaps_runtime.system.files import sha256

INTERVAL = 0.2  # seconds


class MqttHealth:
    def __init__(self, broker: Broker, health: Health, names: Sequence[str | None]) -> None:
        self._broker = broker
        self._health = health
        self._names = names
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="health", daemon=True)
        self._thread.start()

    def write(self, result: Result) -> None:
        """The loop notes its results in the `Health` itself."""

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _watch(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.wait(INTERVAL)
            if self._broker.device_prefix:
                self._publish(self._broker.device_prefix)

    def _publish(self, prefix: str) -> None:
        outputs = self._health.of_outputs()
        self._broker.retain(f"{prefix}/outputs", json.dumps(outputs))
        for number, name in enumerate(self._names):
            topic = camera_topic(prefix, number, name)
            state = self._health.of_camera(number)
            self._broker.retain(f"{topic}/availability", "online" if state == State.WORKING else "offline")
            if state == State.WORKING and State.CANNOT_WRITE in outputs.values():
                state = State.CANNOT_WRITE
            self._broker.retain(f"{topic}/health", state.value)


def camera_topic(prefix: str, number: int, name: str | None) -> str:
    return f"{prefix}/cameras/{identifier(name) if name else number}"


def identifier(*names: str) -> str:
    """Keeps the characters that MQTT discovery allows, and adds a hash for names that differ only in the others."""
    return re.sub(r"[^a-z0-9]+", "_", "_".join(names).lower())[:60] + "_" + sha256(json.dumps(names).encode())[:8]
