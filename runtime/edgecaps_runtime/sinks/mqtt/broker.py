"""The connection to an MQTT broker, which keeps messages in order and counts what it could not deliver."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sinks.mqtt.prefix import DEFAULT_PREFIX, OWNER_TOPIC, device_id, owner_of_default
from edgecaps_runtime.system.addresses import redact, split_login, with_variables

log = logging.getLogger(__name__)

PORTS = {"mqtt": 1883, "mqtts": 8883}
MAX_QUEUED_MESSAGES = 50_000
MAX_IN_FLIGHT = 200  # paho's 20 would allow only 130 messages a second at a round trip of 150 ms.
PATIENCE = 5.0  # seconds without an answer, after which a wait for the broker ends


class Broker:
    """After a reconnection, paho resends every message that was not acknowledged.

    So a retained topic has one message in flight at a time, with its newest payload, or "state". Otherwise a subscriber
    could get an older state after a newer one, which Home Assistant takes for a counter's reset.
    """

    def __init__(self, url: str) -> None:
        bare, self._user, self._password = split_login(with_variables(url))
        self.name = redact(bare if "://" in bare else url)
        self._scheme, self._host, self._port, given_prefix = _parse(bare)
        self.prefix = given_prefix or DEFAULT_PREFIX
        self.device_prefix = ""  # of the states. It is unknown until the broker has said who owns the default prefix.
        self.availability = ""
        self.has_camera = False  # With a live camera, `publish` drops a message that it would have to wait for.
        self._on_named: list[Callable[[str], None]] = []
        self._changed = threading.Condition()  # never held while calling paho, which calls back under its own locks
        self._states: dict[str, str] = {}
        self._unsent: dict[str, None] = {}  # an ordered set of the topics whose newest state has not been sent
        self._waiting = deque[tuple[str, str]]()
        self._in_flight: dict[int, str] = {}  # the topic of each unacknowledged message, by its id
        self._acknowledged: list[int] = []
        self._is_connected = self._is_down = self._is_resending = self._is_sending = self._is_closed = False
        self._dropped = 0
        self._answered_at = time.monotonic()
        self._client = self._new_client()
        if given_prefix:
            self._connect(given_prefix)
        threading.Thread(target=self._send, name="mqtt", daemon=True).start()

    def when_named(self, call: Callable[[str], None]) -> None:
        """Calls `call` with the `device_prefix`, as soon as that is known."""
        with self._changed:
            self._on_named.append(call)
            prefix = self.device_prefix
        if prefix:
            call(prefix)

    def problem(self) -> str | None:
        return "the broker does not answer" if self._is_down else None

    def retain(self, topic: str, payload: str) -> None:
        """Publishes a state if it has changed, and again after a reconnection, since a restart may have lost it."""
        with self._changed:
            if self._states.get(topic) != payload:
                self._states[topic] = payload
                self._unsent[topic] = None
                self._changed.notify_all()

    def publish(self, topic: str, payload: str) -> None:
        with self._changed:
            if not self.has_camera:
                self._wait_for(lambda: len(self._waiting) < MAX_QUEUED_MESSAGES)
            if len(self._waiting) < MAX_QUEUED_MESSAGES:
                self._waiting.append((topic, payload))
                self._changed.notify_all()
                return
        if not self._dropped:
            most = f"{MAX_QUEUED_MESSAGES:,}"
            log.warning("%s messages wait for the broker %s, and more are dropped.", most, self.name)
        self._dropped += 1

    def close(self) -> None:
        with self._changed:
            self._answered_at = time.monotonic()
            self._wait_for(lambda: not self._undelivered() and (self._is_down or self._is_connected))
            lost = self._dropped + self._undelivered()
            is_answering = self._is_connected and not self._undelivered()
            if is_answering:
                self.retain(self.availability, "offline")
                is_answering = self._wait_for(lambda: not self._undelivered())
            self._is_closed = True
            self._changed.notify_all()
        # Disconnecting from a broker that hangs would take for ever. It has the last will, which says "offline".
        if is_answering or not self._is_connected:
            self._client.disconnect()
        if is_answering:
            self._client.loop_stop()
        if lost:
            raise UserError(
                f"{lost:,} messages did not reach the broker {self.name}. Check that it runs and takes this login."
            )

    def _new_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2)
        if self._user is not None:
            client.username_pw_set(self._user, self._password)
        if self._scheme == "mqtts":
            client.tls_set()
        return client

    def _undelivered(self) -> int:
        return len(self._waiting) + len(self._unsent) + len(self._in_flight) + self._is_sending

    def _wait_for(self, is_done: Callable[[], bool]) -> bool:
        """Gives up, and returns false, once the broker stops answering."""
        while not is_done() and time.monotonic() - self._answered_at < PATIENCE:
            self._changed.wait(0.02)
        return is_done()

    def _choose_prefix(self) -> None:
        while not (self.device_prefix or self._is_closed):
            try:
                owner = owner_of_default(self._new_client(), self._host, self._port)
                device = device_id()
            except OSError:
                self._on_failure("no answer, or it refuses this login")
                time.sleep(1)
                continue
            if owner in (None, device):
                self.retain(OWNER_TOPIC, device)
                self._connect(DEFAULT_PREFIX)
            else:
                prefix = f"{DEFAULT_PREFIX}/{device}"
                log.info("Another device has the prefix %s. This one's states go under %s.", DEFAULT_PREFIX, prefix)
                self._connect(prefix)

    def _connect(self, prefix: str) -> None:
        self.availability = f"{prefix}/availability"
        with self._changed:
            self.device_prefix = prefix
            self._states[self.availability] = "online"
            calls = self._on_named.copy()
        for call in calls:
            call(prefix)
        client = self._client
        client.will_set(self.availability, "offline", qos=1, retain=True)
        client.max_inflight_messages_set(MAX_IN_FLIGHT)
        client.reconnect_delay_set(1, 3)
        client.on_publish = lambda client, data, number, *_: self._on_acknowledgement(number)
        client.on_connect = lambda client, data, flags, reason, properties: self._on_connection(reason)
        client.on_connect_fail = lambda *_: self._on_failure("no answer")
        client.on_disconnect = lambda *_: self._on_failure("connection lost")
        client.connect_async(self._host, self._port, keepalive=30)
        client.loop_start()

    def _send(self) -> None:
        self._choose_prefix()
        while True:
            with self._changed:
                while not (message := self._next_message()):
                    if self._is_closed:
                        return
                    self._changed.wait()
                self._is_sending = True
            topic, payload, is_state = message
            number = self._client.publish(topic, payload, qos=1, retain=is_state).mid
            with self._changed:
                self._in_flight[number] = topic
                self._is_sending = False

    def _next_message(self) -> tuple[str, str, bool] | None:
        while self._acknowledged:
            self._in_flight.pop(self._acknowledged.pop(), None)
        self._is_resending &= bool(self._in_flight)  # New messages must not overtake the messages that paho resends.
        if self._is_closed or not self._is_connected or self._is_resending or len(self._in_flight) >= MAX_IN_FLIGHT:
            return None
        busy = set(self._in_flight.values()) if self._unsent else set()
        for topic in self._unsent:
            if topic not in busy:
                del self._unsent[topic]
                return topic, self._states[topic], True
        return (*self._waiting.popleft(), False) if self._waiting else None

    def _on_acknowledgement(self, number: int) -> None:
        with self._changed:
            self._acknowledged.append(number)
            self._answered_at = time.monotonic()
            self._changed.notify_all()

    def _on_connection(self, reason: Any) -> None:
        if reason.is_failure:
            self._on_failure(str(reason))
            return
        with self._changed:
            self._is_connected = self._is_resending = True
            self._is_down = False
            self._unsent = dict.fromkeys(self._states)
            self._changed.notify_all()

    def _on_failure(self, reason: str) -> None:
        with self._changed:
            is_new_failure = not (self._is_down or self._is_closed)
            self._is_down = True
            self._is_connected = False
        if is_new_failure:
            log.warning("The broker %s is not available (%s). Messages wait until it is.", self.name, reason)


def _parse(url: str) -> tuple[str, str, int, str]:
    """Returns the scheme, the host, the port and the prefix, which may be empty."""
    with suppress(ValueError):
        address = urlsplit(url, allow_fragments=False)
        prefix = unquote(address.path).strip("/")
        if address.hostname and address.scheme in PORTS and set(prefix).isdisjoint("+#\0"):
            return address.scheme, address.hostname, address.port or PORTS[address.scheme], prefix
    form = "mqtt://[USER:${VARIABLE}@]HOST[:PORT][/PREFIX], with no + or # in the prefix"
    raise UserError(f"--mqtt is not a broker's address. Write {form}.")
