"""edgecaps run against real servers and a real X display, all on this machine."""

import json
import socket
import struct
import subprocess
import time
from pathlib import Path

import cv2

from tests.helpers import EDGECAPS, program, read_events, wait_for
from tests.runtime.scenes import picture
from tests.system.serving import get, mjpeg_camera, served


def test_a_stream_that_stops_stalls_and_changes_size_with_its_password_kept_secret(trained, camera):
    with served("run", trained, "--source", camera.address, "--events", "events", "--record", "r.mp4") as (port, _):

        def wait_for_health(status):
            wait_for(lambda: get(port, "/healthz")[0] == status, 60)

        wait_for_health(200)
        camera.stop()
        wait_for_health(503)
        time.sleep(1)
        before = Path("events").read_text()
        time.sleep(4)
        assert Path("events").read_text() == before  # no frames are invented
        camera.start("640x360")
        wait_for_health(200)
        camera.stall()
        stalled = time.time()
        wait_for(lambda: Path("log").read_text().count("reconnecting") == 2, 60)  # with the socket still open
        assert Path("events").stat().st_mtime < stalled + 4  # and no old frame came at the timeout
        camera.stop()
        camera.start("640x360")
        wait_for_health(200)
        wait_for(
            lambda: any(o["box"][2] > 480 for o in json.loads(get(port, "/state.json")[1])["sources"][0]["objects"])
        )
        shown = "".join(get(port, path)[1] for path in ("/", "/metrics", "/state.json", "/healthz"))
    assert f'edgecaps_reconnects_total{{number="0",source="rtsp://127.0.0.1:{camera.port} #0"}} 2.0' in shown
    for text in shown, Path("log").read_text(), Path("events").read_text():
        assert not any(secret in text for secret in ("p@ss", "ss#1", "p%40ss"))
    assert cv2.VideoCapture("r.mp4").get(cv2.CAP_PROP_FRAME_COUNT) > 10
    assert len(read_events("events")) > 10


def test_mjpeg_over_http(cli, trained):
    with mjpeg_camera(picture()) as address:
        summary = cli.json("run", trained, "--source", address, "--max-frames", 20)
    assert summary["frames"] == 20


def test_a_wrong_password_is_an_error_that_does_not_show_it(cli, trained, camera):
    message = cli.error("run", trained, "--source", camera.address.replace("#1", "#2"))
    assert "the login" in message
    assert "ss#2" not in message
    assert "ss%232" not in message


def test_without_a_token_only_loopback_names_are_answered(trained, camera):
    with served("run", trained, "--source", camera.address) as (port, _):
        assert [get(port, "/", Host=host)[0] for host in (f"localhost:{port}", "camera.example")] == [200, 403]
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # so that closing resets it
            client.sendall(b"GET / HT")
            time.sleep(0.2)
        assert get(port, "/")[0] == 200


def test_the_window_under_xvfb(trained, film):
    command = [program("xvfb-run"), "-a", *EDGECAPS, "run", trained, "--source", film.path, "--show", "--json"]
    command += ["--record", "r.mp4"]  # PyAV brings X libraries of its own
    assert json.loads(subprocess.check_output(command, timeout=90))["frames"] == 130


def test_profile_shows_waiting_for_a_camera_apart_from_decoding(cli, trained, camera):
    printed = cli("profile", trained, "--source", camera.address, "--max-frames", 90, "--seconds", 0, "--batch", 1).out
    assert "waiting for the camera" in printed
    assert "The slowest stage is " in printed
