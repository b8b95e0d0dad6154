"""MQTT with a real broker, near, far and away for a while."""

import json
import queue
import re
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.mqtt.broker import Broker
from edgecaps_runtime.sinks.mqtt.events import Mqtt
from edgecaps_runtime.sinks.mqtt.home_assistant import HomeAssistant
from edgecaps_runtime.types import Change, Frame, TrackedObject
from tests.helpers import free_port, is_listening, program, running, wait_for

OFFLINE = "home/yard/availability", "offline"
UNIQUE_ID_IN_47F4196 = "edgecaps_0_c13476d3_gate_in_ab3dc272"


@contextmanager
def broker():
    """Its port, and all that a subscriber receives."""
    port, messages, subscribed = free_port(), [], threading.Event()
    Path("broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n")
    with running(program("mosquitto"), "-c", "broker.conf"):
        wait_for(lambda: is_listening(port))
        listener = Client(CallbackAPIVersion.VERSION2)
        listener.on_message = lambda client, data, message: messages.append((message.topic, message.payload.decode()))
        listener.on_subscribe = lambda *_: subscribed.set()
        listener.connect("127.0.0.1", port)
        listener.subscribe("home/yard/#")
        listener.loop_start()
        assert subscribed.wait(30)
        yield port, messages
        wait_for(lambda: OFFLINE in messages[-1:])
        listener.disconnect()
        listener.loop_stop()


def relay(port, target, seconds):
    """Pass one connection on, with that delay each way."""

    def receive(source, late):
        with suppress(OSError):
            while data := source.recv(2**16):
                late.put((time.monotonic() + seconds, data))
        late.put((0, b""))

    def send(late, sink):
        with suppress(OSError), sink:
            for due, data in iter(late.get, (0, b"")):
                time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(data)

    def connect(server):
        with server:
            ends = server.accept()[0], socket.create_connection(("127.0.0.1", target))
        for source, sink in ends, ends[::-1]:
            threading.Thread(target=receive, args=(source, late := queue.Queue()), daemon=True).start()
            threading.Thread(target=send, args=(late, sink), daemon=True).start()

    threading.Thread(target=connect, args=[socket.create_server(("127.0.0.1", port))], daemon=True).start()


def named(count):
    found = [TrackedObject(n, (0, 0, 9, 9), "a", 1, False, 0, (0, 0, 9, 9), None) for n in range(count)]
    return Result(Frame(np.zeros(0), 0, live=True), [], [Change("named", one) for one in found], {})


def tracks_in(messages):
    return [json.loads(payload) for topic, payload in messages if topic == "home/yard/tracks"]


def test_each_track_is_named_and_ends(cli, trained, film):
    with broker() as (port, messages):
        cli("run", trained, "--source", film.path, "--threshold", 0, "--mqtt", f"mqtt://127.0.0.1:{port}/home/yard")
    assert ("home/yard/availability", "online") in messages
    for track in range(1, len(film.actors) + 1):
        first, *between, last = (message["event"] for message in tracks_in(messages) if message["track"] == track)
        assert (first, set(between) - {"changed"}, last) == ("named", set(), "ended")


def test_the_queue_drains_to_a_far_broker_for_as_long_as_it_makes_progress(monkeypatch):
    monkeypatch.setattr("edgecaps_runtime.sinks.mqtt.broker.PATIENCE", 1.5)
    with broker() as (port, messages):
        relay(near := free_port(), port, 0.15)
        connection = Broker(f"mqtt://127.0.0.1:{near}/home/yard")
        Mqtt(connection).write(named(1857))
        connection.close()
    assert [message["track"] for message in tracks_in(messages)] == list(range(1857))


def test_messages_keep_their_order_while_the_connection_opens():
    with broker() as (port, messages):
        connection = Broker(f"mqtt://127.0.0.1:{(near := free_port())}/home/yard")
        for number in range(3000):
            connection.publish("home/yard/tracks", str(number))
            time.sleep(0.02)
            if number == 5:
                relay(near, port, 0.15)
            if messages:
                break
        connection.close()
    assert tracks_in(messages) == list(range(number + 1))


def test_a_broker_that_returns_to_a_long_queue_gets_all_of_it_and_online():
    with broker() as (port, messages):
        connection = Broker(f"mqtt://127.0.0.1:{(near := free_port())}/home/yard")
        Mqtt(connection).write(named(10_500))
        relay(near, port, 0)
        connection.close()
    assert len(tracks_in(messages)) == 10_500
    assert ("home/yard/availability", "online") in messages


def test_a_state_never_goes_back_though_the_broker_is_away_and_acknowledgements_are_lost():
    def pass_on_without_answers(server):
        with server, server.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            far.sendall(near.recv(4096))
            near.sendall(far.recv(4))  # Only the connection is acknowledged.
            near.settimeout(0.3)
            with suppress(TimeoutError):
                while True:
                    far.sendall(near.recv(4096))

    with broker() as (port, messages):
        server = socket.create_server(("127.0.0.1", near := free_port()))
        (first := threading.Thread(target=pass_on_without_answers, args=[server])).start()
        connection = Broker(f"mqtt://127.0.0.1:{near}/home/yard")
        for count in range(18):
            connection.retain("home/yard/count", str(count))
            time.sleep(0.03)
            if count == 8:
                first.join()
        relay(near, port, 0)
        wait_for(lambda: ("home/yard/count", "17") in messages)
        connection.close()
    counts = [int(payload) for topic, payload in messages if topic == "home/yard/count"]
    assert counts == sorted(counts)


ZONES = """
[[lines]]
name = "gate/#+ é"
from = [240, 0]
to = [240, 270]

[[zones]]
name = "all"
box = [0, 0, 480, 270]

[[zones]]
name = "gas"
box = [0, 0, 1, 1]
reading = true
unit = "m³"
decimals = 2
only_rises = true
"""


def retained(port):
    """What a Home Assistant that starts later is told."""
    kept, client = {}, Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda client, data, message: kept.update({message.topic: message.payload.decode()})
    client.connect("127.0.0.1", port)
    client.subscribe("#")
    client.publish("end", "")
    wait_for(lambda: client.loop(0.01) == 0 and "end" in kept)
    client.disconnect()
    return kept


def test_counts_are_published_and_home_assistant_discovers_them(cli, trained, film):
    Path("c.toml").write_text(ZONES)
    with broker() as (port, messages):
        flags = "--config", "c.toml", "--mqtt", f"mqtt://127.0.0.1:{port}/home/yard", "--home-assistant"
        counts = cli.json("run", trained, "--source", film.path, "--threshold", 0, *flags)["counts"]
        kept = retained(port)
    last = {
        message["name"]: message
        for message in (json.loads(text) for topic, text in messages if topic.endswith("/counts"))
    }
    assert last["all"]["entries"] == counts["all"]["entries"]
    crossings = sum(sum(labels.values()) for labels in counts["gate/#+ é"].values())
    assert sum(topic.endswith("/crossings") for topic, _ in messages) == crossings
    configs = {topic: json.loads(text) for topic, text in kept.items() if topic.startswith("homeassistant/")}
    assert all(re.fullmatch(r"homeassistant/sensor/[\w-]+/[\w-]+/config", topic, re.ASCII) for topic in configs)
    sensors = {config["name"]: config for config in configs.values()}
    assert len({config["unique_id"] for config in configs.values()}) == len(sensors) == 5 * 11 + 3
    states = {name: kept[config["state_topic"]] for name, config in sensors.items()}
    assert (states["all entries"], states["all occupancy"], states["gas"]) == (str(len(film.actors)), "0", "None")
    assert states["health"] == "working"
    assert all(states[f"all entries {label}"] == str(count) for label, count in counts["all"]["entries"].items())
    assert sensors["gas"].items() >= {"state_class": "total_increasing", "unit_of_measurement": "m³"}.items()
    assert [kept[own["topic"]] for own in sensors["gas"]["availability"]] == ["offline", "online"]


def test_a_broker_that_restarts_is_told_again_what_it_retained():
    connection = Broker(f"mqtt://127.0.0.1:{(port := free_port())}/home/yard")
    connection.retain("a/config", "kept")
    Path("broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    for is_last in False, True:
        with running(program("mosquitto"), "-c", "broker.conf"):
            wait_for(lambda: is_listening(port) and retained(port).get("home/yard/availability") == "online")
            wait_for(lambda: retained(port).get("a/config") == "kept")
            if is_last:
                connection.close()


def test_a_line_that_is_drawn_during_a_run_gets_sensors_and_a_deleted_one_loses_them():
    setup = CameraSetup(None, regions=Regions(lines=[Line("old", (0, 0), (0, 9))]))
    drawn = replace(named(0), regions=Regions(lines=[Line("new", (0, 0), (0, 9))]))
    with broker() as (port, _):
        with closing(Broker(f"mqtt://127.0.0.1:{port}/home/yard")) as connection:
            sink = HomeAssistant(connection, ["yard"], [setup])
            sink.write(replace(drawn, counts={"new": {"in": {"car": 2}, "out": {}}}))
            sink.close()
        kept = retained(port)
    configs = [json.loads(text) for topic, text in kept.items() if topic.endswith("/config")]
    assert {config["name"]: kept.get(config["state_topic"]) for config in configs} == {
        "new in": "2",
        "new out": "0",
        "health": None,
    }


def test_devices_with_the_default_prefix_have_their_own_sensors_and_the_first_keeps_those_it_had(monkeypatch):
    Path("broker.conf").write_text(f"listener {(port := free_port())} 127.0.0.1\nallow_anonymous true\n")
    setup = CameraSetup(None, regions=Regions(lines=[Line("gate", (0, 0), (0, 9))]))
    with running(program("mosquitto"), "-c", "broker.conf"):
        wait_for(lambda: is_listening(port))
        for host, count in ("first", 1), ("second", 2), ("first", 3):
            monkeypatch.setattr(socket, "gethostname", lambda host=host: host)
            with closing(Broker(f"mqtt://127.0.0.1:{port}")) as connection:
                result = replace(named(0), regions=setup.regions, counts={"gate": {"in": {"car": count}, "out": {}}})
                HomeAssistant(connection, ["yard"], [setup]).write(result)
        kept = retained(port)
    configs = [json.loads(text) for topic, text in kept.items() if topic.endswith("/config")]
    counts = {one["unique_id"]: kept[one["state_topic"]] for one in configs if one["name"] == "gate in"}
    assert counts.pop(UNIQUE_ID_IN_47F4196) == "3"
    assert list(counts.values()) == ["2"]
