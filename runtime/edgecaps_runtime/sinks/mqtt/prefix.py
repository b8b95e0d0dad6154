"""Which device may use the default MQTT prefix for its state. The first that asks does, and the broker remembers."""

import socket
import threading
import time
from pathlib import Path

from paho.mqtt.client import Client

from edgecaps_runtime.system.files import sha256

DEFAULT_PREFIX = "edgecaps"
OWNER_TOPIC = f"{DEFAULT_PREFIX}/owner"
ANSWER_SECONDS = 5.0


def device_id() -> str:
    """Cloned SD cards share a machine id, and so need host names of their own."""
    machine = Path("/etc/machine-id")
    machine_id = machine.read_text() if machine.is_file() else ""
    parts = machine_id, socket.gethostname(), str(Path.home())
    return sha256(repr(parts).encode())[:8]


def owner_of_default(client: Client, host: str, port: int) -> str | None:
    """Returns the id that the broker retains, or None. Raises OSError if the broker does not answer."""
    owners: list[str] = []
    answered = threading.Event()
    client.on_message = lambda client, data, message: owners.append(message.payload.decode(errors="replace"))
    client.on_unsubscribe = lambda *_: answered.set()
    client.connect(host, port)
    client.subscribe(OWNER_TOPIC)
    client.unsubscribe(f"{OWNER_TOPIC}/none")  # A broker sends what it retains before it answers the next request.
    deadline = time.monotonic() + ANSWER_SECONDS
    try:
        while not answered.is_set():
            if client.loop(0.1) or time.monotonic() > deadline:
                raise OSError("no answer")
    finally:
        client.disconnect()
    return owners[-1] if owners else None
