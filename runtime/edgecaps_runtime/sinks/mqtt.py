"""A message when a track is named, changes its label or ends, and when a zone's reading changes."""

import json
import logging
import time
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.addresses import redact, split_login
from edgecaps_runtime.types import Result

log = logging.getLogger(__name__)

PORTS = {"mqtt": 1883, "mqtts": 8883}
MESSAGES_WAITING = 10_000


class Mqtt:
    """paho sends from its own thread and reconnects by itself. Labels and names go in payloads, never in topics."""

    def __init__(self, url: str) -> None:
        bare, user, password = split_login(url)
        self._name = redact(url)
        try:
            address = urlsplit(bare, allow_fragments=False)
            port, self._prefix = address.port or PORTS[address.scheme], unquote(address.path).strip("/") or "edgecaps"
            if not address.hostname or address.scheme not in PORTS or set(self._prefix) & set("+#\0"):
                raise ValueError
        except (ValueError, KeyError):
            form = "mqtt://[USER:PASSWORD@]HOST[:PORT][/PREFIX], with no + or # in the prefix"
            raise UserError(f"{self._name} is not a broker's address. Write {form}.") from None
        self._readings: dict[tuple[int, str], str | None] = {}
        self._is_down = False
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        if user is not None:
            client.username_pw_set(user, password)
        if address.scheme == "mqtts":
            client.tls_set()
        client.will_set(f"{self._prefix}/availability", "offline", qos=1, retain=True)
        client.max_queued_messages_set(MESSAGES_WAITING)
        client.reconnect_delay_set(1, 10)
        client.on_connect = lambda client, data, flags, reason, properties: self._connected(reason)
        client.on_connect_fail = lambda *_: self._down("no answer")
        client.on_disconnect = lambda client, data, flags, reason, properties: self._disconnected(reason)
        client.connect_async(address.hostname, port, keepalive=30)
        client.loop_start()

    def write(self, result: Result) -> None:
        for kind, found in result.changes:
            if kind != "began":  # subscribers act on labels, and there is none yet
                self._publish("tracks", {"event": kind} | result.header() | found.to_json())
        for zone, reading in result.readings.items():
            if reading != self._readings.get((result.frame.source, zone)):
                self._readings[result.frame.source, zone] = reading
                self._publish("readings", result.header() | {"zone": zone, "reading": reading})

    def close(self) -> None:
        deadline = time.monotonic() + 3
        while not self._is_down and not self._client.is_connected() and time.monotonic() < deadline:
            time.sleep(0.02)  # a short file can end before the broker has answered
        if self._client.is_connected():
            farewell = self._client.publish(f"{self._prefix}/availability", "offline", qos=1, retain=True)
            while not farewell.rc and not farewell.is_published() and time.monotonic() < deadline:
                time.sleep(0.02)
            if not farewell.rc and not farewell.is_published():
                return  # paho's thread would wait for this broker for ever; its will says that we are offline
        self._client.disconnect()
        self._client.loop_stop()

    def _publish(self, topic: str, message: dict[str, Any]) -> None:
        self._client.publish(f"{self._prefix}/{topic}", json.dumps(message), qos=1)

    def _connected(self, reason: Any) -> None:
        if reason.is_failure:
            self._down(str(reason))
        else:
            self._is_down = False
            self._client.publish(f"{self._prefix}/availability", "online", qos=1, retain=True)

    def _disconnected(self, reason: Any) -> None:
        if reason.is_failure:
            self._down("connection lost")

    def _down(self, reason: str) -> None:
        if not self._is_down:
            log.warning("The broker %s is not available (%s). Messages wait until it is.", self._name, reason)
        self._is_down = True
