"""The connection to an MQTT broker, which keeps messages in order and counts what it could not deliver."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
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
# paho's default of 20 would allow only 130 messages a second to a broker with a round trip of 150 ms.
MAX_IN_FLIGHT = 200
PATIENCE = 5.0  # A wait for the broker ends after this many seconds without an answer.


class Broker:
    """A client of one MQTT broker.

    paho reconnects by itself, and then resends every message that was not acknowledged. A retained topic therefore has
    only one message in flight at a time. The topic's next message carries its newest payload, which is called its
    state. With several messages in flight, a subscriber could get an older state after a newer state, which Home
    Assistant takes for a counter's reset.
    """

    def __init__(self, url: str) -> None:
        bare, user, password = split_login(with_variables(url))
        self.name = redact(bare if "://" in bare else url)
        try:
            address = urlsplit(bare, allow_fragments=False)
            port, given = address.port or PORTS[address.scheme], unquote(address.path).strip("/")
            self.prefix = given or DEFAULT_PREFIX
            if not address.hostname or address.scheme not in PORTS or set(self.prefix) & set("+#\0"):
                raise ValueError
        except (ValueError, KeyError):
            form = "mqtt://[USER:${VARIABLE}@]HOST[:PORT][/PREFIX], with no + or # in the prefix"
            raise UserError(f"--mqtt is not a broker's address. Write {form}.") from None
        # Retained states go under this prefix. It is not known until the broker has said who has the default one.
        self.device_prefix = self.availability = ""
        self._on_named: list[Callable[[str], None]] = []
        # With a live camera, `publish` must not wait for the broker, and drops the message if the queue is full.
        self.has_camera = False
        # This lock is never held while calling paho, which calls back under locks of its own.
        self._changed = threading.Condition()
        self._states: dict[str, str] = {}
        # This is an ordered set of the topics whose newest state has not been sent yet.
        self._unsent: dict[str, None] = {}
        self._waiting = deque[tuple[str, str]]()
        self._in_flight: dict[int, str] = {}  # This maps the id of each unacknowledged message to its topic.
        self._acknowledged: list[int] = []
        self._is_connected = self._is_down = self._is_resending = self._is_sending = self._is_closed = False
        self._dropped, self._answered_at = 0, time.monotonic()

        def new_client() -> Client:
            client = Client(CallbackAPIVersion.VERSION2)
            if user is not None:
                client.username_pw_set(user, password)
            if address.scheme == "mqtts":
                client.tls_set()
            return client

        self._new_client, self._client, self._address = new_client, new_client(), (address.hostname, port)
        if given:
            self._connect(given)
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
        """Publishes a state as a retained message, if the state has changed.

        The state is published again after a reconnection, because a broker that restarted may have lost the state.
        """
        with self._changed:
            if self._states.get(topic) != payload:
                self._states[topic], self._unsent[topic] = payload, None
                self._changed.notify_all()

    def publish(self, topic: str, payload: str) -> None:
        def has_room() -> bool:
            return len(self._waiting) < MAX_QUEUED_MESSAGES

        with self._changed:
            if has_room() if self.has_camera else self._wait_for(has_room):
                self._waiting.append((topic, payload))
                self._changed.notify_all()
                return
        if not self._dropped:
            log.warning(
                "%s messages wait for the broker %s, and more are dropped.", f"{MAX_QUEUED_MESSAGES:,}", self.name
            )
        self._dropped += 1

    def close(self) -> None:
        with self._changed:
            self._answered_at = time.monotonic()
            self._wait_for(lambda: not self._undelivered() and (self._is_down or self._is_connected))
            lost = self._dropped + self._undelivered()
            if is_answering := self._is_connected and not self._undelivered():
                self.retain(self.availability, "offline")
                is_answering = self._wait_for(lambda: not self._undelivered())
            self._is_closed = True
            self._changed.notify_all()
        # paho's thread would wait for ever on a broker that hangs, so this client does not try to disconnect from such
        # a broker. The broker already has this client's MQTT last will, which says "offline".
        if is_answering or not self._is_connected:
            self._client.disconnect()
        if is_answering:
            self._client.loop_stop()
        if lost:
            raise UserError(
                f"{lost:,} messages did not reach the broker {self.name}. Check that it runs and takes this login."
            )

    def _undelivered(self) -> int:
        return len(self._waiting) + len(self._unsent) + len(self._in_flight) + self._is_sending

    def _wait_for(self, is_done: Callable[[], bool]) -> bool:
        """Waits for `is_done` for as long as the broker keeps answering, and returns whether `is_done` became true."""
        while not is_done() and time.monotonic() - self._answered_at < PATIENCE:
            self._changed.wait(0.02)
        return is_done()

    def _choose_prefix(self) -> None:
        while not (self.device_prefix or self._is_closed):
            try:
                owner, own = owner_of_default(self._new_client(), *self._address), device_id()
            except OSError:
                self._on_failure("no answer, or it refuses this login")
                time.sleep(1)
                continue
            if owner in (None, own):
                self.retain(OWNER_TOPIC, own)
                self._connect(DEFAULT_PREFIX)
            else:
                log.info("Another device has the prefix %s. This one's states go under %s/%s.", *[self.prefix] * 2, own)
                self._connect(f"{DEFAULT_PREFIX}/{own}")

    def _connect(self, prefix: str) -> None:
        client, self.availability = self._client, f"{prefix}/availability"
        with self._changed:
            self.device_prefix, self._states[self.availability], waiting = prefix, "online", self._on_named.copy()
        for call in waiting:
            call(prefix)
        client.will_set(self.availability, "offline", qos=1, retain=True)
        client.max_inflight_messages_set(MAX_IN_FLIGHT)
        client.reconnect_delay_set(1, 3)
        client.on_publish = lambda client, data, number, *_: self._on_acknowledgement(number)
        client.on_connect = lambda client, data, flags, reason, properties: self._on_connection(reason)
        client.on_connect_fail = lambda *_: self._on_failure("no answer")
        client.on_disconnect = lambda *_: self._on_failure("connection lost")
        client.connect_async(*self._address, keepalive=30)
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
                self._in_flight[number], self._is_sending = topic, False

    def _next_message(self) -> tuple[str, str, bool] | None:
        while self._acknowledged:
            self._in_flight.pop(self._acknowledged.pop(), None)
        self._is_resending &= bool(self._in_flight)  # New messages must not overtake the messages that paho resends.
        if self._is_closed or not self._is_connected or self._is_resending or len(self._in_flight) >= MAX_IN_FLIGHT:
            return None
        busy = set(self._in_flight.values()) if self._unsent else set()
        if topic := next((topic for topic in self._unsent if topic not in busy), None):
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
            self._is_connected, self._is_down, self._is_resending = True, False, True
            self._unsent = dict.fromkeys(self._states)
            self._changed.notify_all()

    def _on_failure(self, reason: str) -> None:
        with self._changed:
            is_new_failure, self._is_down, self._is_connected = not (self._is_down or self._is_closed), True, False
        if is_new_failure:
            log.warning("The broker %s is not available (%s). Messages wait until it is.", self.name, reason)
