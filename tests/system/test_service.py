"""The unit file, and what `run` tells systemd."""

import signal
import socket
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.helpers import EDGECAPS, ROOT, need_gstreamer, program, running


def test_systemd_accepts_the_unit():
    unit = (ROOT / "runtime/deploy/edgecaps.service").read_text()
    Path("edgecaps.service").write_text(unit.replace("/opt/edgecaps/current/venv", sys.prefix))
    checked = subprocess.run([program("systemd-analyze"), "verify", "./edgecaps.service"], capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")


@pytest.fixture
def systemd(monkeypatch, tmp_path):
    """The socket that systemd would listen on."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{tmp_path}"[:100])
        listener.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path}"[:100])
        monkeypatch.setenv("WATCHDOG_USEC", "400000")
        yield listener


def test_the_watchdog_is_fed_while_the_camera_is_down_too(systemd, trained, camera):
    with running(*EDGECAPS, "run", trained, "--source", camera.address, "--events", "-", stdout=PIPE) as process:
        assert systemd.recv(99).startswith(b"READY=1\nWATCHDOG=1\nSTATUS=")
        process.stdout.readline()
        camera.stop()
        messages = [systemd.recv(99) for _ in range(30)]
        assert all(message.startswith(b"WATCHDOG=1\n") for message in messages)
        assert messages[-1].endswith(b"source 0: down")
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=30)
        assert process.returncode == 0
    systemd.setblocking(False)
    assert b"STOPPING=1" in iter(lambda: systemd.recv(99), None)


def test_a_loop_that_hangs_starves_the_watchdog(systemd, trained):
    need_gstreamer()
    endless = "videotestsrc num-buffers=1000000 ! video/x-raw,width=64,height=48"
    with running(*EDGECAPS, "run", trained, "--source", endless, "--events", "-", stdout=PIPE) as process:
        assert systemd.recv(99).startswith(b"READY=1")
        process.stdout.readline()  # and no more, so the pipe fills and the loop blocks
        systemd.settimeout(3)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                systemd.recv(99)
        assert process.poll() is None
