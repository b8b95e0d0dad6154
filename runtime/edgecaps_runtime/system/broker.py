"""The connection to an MQTT broker, which counts what it could not deliver."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.addresses import redact, split_login

log = logging.getLogger(__name__)

PORTS = {"mqtt": 1883, "mqtts": 8883}
MESSAGES_WAITING = 50_000  # MQTT numbers them up to 65,535
IN_FLIGHT = 200  # paho's 20 would pass only 130 a second to a broker that is 150 ms away
PATIENCE = 5.0  # seconds without an answer


class Broker:
    """paho sends from its own thread and reconnects by itself."""

    def __init__(self, url: str) -> None:
        bare, user, password = split_login(url)
        self._name = redact(url)
        try:
            address = urlsplit(bare, allow_fragments=False)
            port, self.prefix = address.port or PORTS[address.scheme], unquote(address.path).strip("/") or "edgecaps"
            if not address.hostname or address.scheme not in PORTS or set(self.prefix) & set("+#\0"):
                raise ValueError
        except (ValueError, KeyError):
            form = "mqtt://[USER:PASSWORD@]HOST[:PORT][/PREFIX], with no + or # in the prefix"
            raise UserError(f"{self._name} is not a broker's address. Write {form}.") from None
        self.availability = f"{self.prefix}/availability"
        self._retained: dict[str, str] = {}
        self._lock = threading.Lock()  # never held while calling paho, which calls back under locks of its own
        # What paho is given while it connects overtakes what it was given before, so messages are held until then.
        self._held: list[tuple[str, str, bool]] = []
        self._is_holding = True
        self.has_camera = False  # which must not wait for the broker
        self._is_down = self._was_connected = False
        self._sent = self._delivered = self._dropped = 0
        self._greetings: set[int] = set()  # the numbers of the messages sent on connecting that are on their way
        self._answered_at = time.monotonic()
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        if user is not None:
            client.username_pw_set(user, password)
        if address.scheme == "mqtts":
            client.tls_set()
        client.will_set(self.availability, "offline", qos=1, retain=True)
        client.max_inflight_messages_set(IN_FLIGHT)
        client.reconnect_delay_set(1, 3)
        client.on_publish = lambda client, data, number, *_: self._acknowledged(number)
        client.on_connect = lambda client, data, flags, reason, properties: self._connected(reason)
        client.on_connect_fail = lambda *_: self._down("no answer")
        client.on_disconnect = lambda client, data, flags, reason, properties: self._disconnected(reason)
        client.connect_async(address.hostname, port, keepalive=30)
        client.loop_start()

    def retain(self, topic: str, payload: str) -> None:
        """Publish it if it is new, and again to a broker that has restarted and may have forgotten it."""
        if self._retained.get(topic) != payload:
            self._retained[topic] = payload
            self.publish(topic, payload, retain=True)

    def close(self) -> None:
        self._answered_at = time.monotonic()
        self._wait_for(lambda: self._delivered >= self._sent and (self._is_down or self._client.is_connected()))
        lost, is_answering = self._dropped + self._sent - self._delivered, self._delivered >= self._sent
        if is_answering and self._client.is_connected():
            self._sent += 1
            self._client.publish(self.availability, "offline", qos=1, retain=True)
            is_answering = self._wait_for(lambda: self._delivered >= self._sent)
        # Else paho's thread would wait for this broker for ever; its will says that we are offline.
        if is_answering or not self._client.is_connected():
            self._client.disconnect()
        if is_answering:
            self._client.loop_stop()
        if lost:
            raise UserError(
                f"{lost:,} messages did not reach the broker {self._name}. Check that it runs and takes this login."
            )

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> None:
        def has_room() -> bool:
            return self._sent - self._delivered < MESSAGES_WAITING

        if has_room() if self.has_camera else self._wait_for(has_room):
            with self._lock:
                self._sent += 1
                if self._is_holding:
                    self._held.append((topic, payload, retain))
                    return
            self._client.publish(topic, payload, qos=1, retain=retain)
            return
        if not self._dropped:
            log.warning(
                "%s messages wait for the broker %s, and more are dropped.", f"{MESSAGES_WAITING:,}", self._name
            )
        self._dropped += 1

    def _wait_for(self, is_done: Callable[[], bool]) -> bool:
        """For as long as the broker makes progress."""
        while not is_done() and time.monotonic() - self._answered_at < PATIENCE:
            time.sleep(0.02)
        return is_done()

    def _acknowledged(self, number: int) -> None:
        self._delivered += number not in self._greetings
        self._greetings.discard(number)
        while self._is_holding:
            with self._lock:
                held, self._held, self._is_holding = self._held, [], bool(self._held)
            for topic, payload, retain in held:
                self._client.publish(topic, payload, qos=1, retain=retain)
        self._answered_at = time.monotonic()

    def _connected(self, reason: Any) -> None:
        if reason.is_failure:
            self._down(str(reason))
        else:
            self._is_down = False
            again = self._retained.copy() if self._was_connected else {}
            for topic, payload in (again | {self.availability: "online"}).items():
                self._greetings.add(self._client.publish(topic, payload, qos=1, retain=True).mid)
            self._was_connected = True

    def _disconnected(self, reason: Any) -> None:
        self._is_holding = True
        if reason.is_failure:
            self._down("connection lost")

    def _down(self, reason: str) -> None:
        if not self._is_down:
            log.warning("The broker %s is not available (%s). Messages wait until it is.", self._name, reason)
        self._is_down = True
