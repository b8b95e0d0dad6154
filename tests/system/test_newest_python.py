"""edgecaps on the newest Python, with the day's release of each dependency, beside the pinned ones."""

import json
import ssl
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.helpers import ROOT, from_setup
from tests.runtime.scenes import filmed, picture
from tests.system.conftest import Camera, self_signed


@pytest.fixture(params=["pinned", "newest"])
def python(request):
    return sys.executable if request.param == "pinned" else from_setup("EDGECAPS_TEST_NEWEST_PYTHON")


def a_passing_object():
    filmed([picture()] * 10 + [picture((n, 50, n + 10, 60)) for n in range(20, 120, 2)], "")
    return "filmed.mp4"


def first_frame(python, address):
    """What was printed by a process that read one frame."""
    command = [python, ROOT / "tests/system/read_source.py", "frames", address, "1"]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def test_the_kernels_tests_pass_with_bounds_checks(monkeypatch):
    """.ci/setup has compiled this Python's kernels with the checks."""
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    files = [file for file in (ROOT / "tests/runtime").rglob("test_*.py") if "mark.kernel" in file.read_text()]
    command = from_setup("EDGECAPS_TEST_NEWEST_PYTHON"), "-m", "pytest", "-q", "-m", "kernel", *files
    outcome = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout


def test_it_counts_and_records_a_video(trained):
    def edgecaps(*words):
        command = [from_setup("EDGECAPS_TEST_NEWEST_PYTHON"), "-m", "edgecaps", *map(str, words), "--json"]
        return json.loads(subprocess.check_output(command))

    Path("c.toml").write_text("threshold = 1\n[[lines]]\nfrom = [70, 0]\nto = [70, 240]")
    outputs = "--record", "r.mp4", "--history", "h.db"
    summary = edgecaps("run", trained, "--source", a_passing_object(), "--config", "c.toml", *outputs)
    assert summary["counts"] == {"line 1": {"in": {"unknown": 1}, "out": {}}}
    assert edgecaps("run", trained, "--source", "r.mp4")["frames"] == summary["frames"] == 60
    assert edgecaps("doctor")["ok"]


def test_a_video_whose_tags_are_not_utf_8_opens(python):
    video = Path(a_passing_object())
    assert b"Lavf" in video.read_bytes()
    video.write_bytes(video.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert '"route": "FFmpeg"' in first_frame(python, video)


def test_a_self_signed_web_camera_is_refused_until_it_is_trusted(python, monkeypatch):
    self_signed()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("camera.pem", "key.pem")
    Path("frame.ppm").write_bytes(b"P6 16 16 255 " + bytes(768))
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"https://127.0.0.1:{server.server_port}/frame.ppm"
        refused, trusted = first_frame(python, address), first_frame(python, address + "#trusted")
        monkeypatch.setenv("SSL_CERT_FILE", "camera.pem")
        known = first_frame(python, address)
        server.shutdown()
    assert "its certificate is not trusted: self" in refused
    assert "end its address with #trusted" in refused
    assert '"shape": [16, 16, 3]' in trusted
    assert known == trusted


def test_a_self_signed_rtsp_camera_is_refused_until_it_is_trusted(python):
    with Camera(a_passing_object()) as camera:
        address = camera.add_tls()
        camera.start()
        assert "its certificate is not trusted" in first_frame(python, address)
        assert '"shape": [270, 480, 3]' in first_frame(python, address + "#trusted")
