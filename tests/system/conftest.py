import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.helpers import free_port, is_listening, program, running, wait_for

PASSWORD = "p@ss#1"
MEDIAMTX = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: viewer, pass: "{password}", permissions: [{{action: read}}]}}
paths:
  all_others:
"""
TLS = "rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{port}\nrtspServerKey: key.pem\nrtspServerCert: camera.pem\n"


def self_signed():
    """Writes camera.pem and key.pem, for 127.0.0.1."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out camera.pem -days 2"
    names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *request.split(), *names.split()], check=True, capture_output=True)


class Camera:
    """A real RTSP server on loopback, which plays a film round and round."""

    def __init__(self, film):
        self.port, self._film, self._processes = free_port(), film, ExitStack()
        self.address = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{self.port}/yard"
        Path("mediamtx.yml").write_text(MEDIAMTX.format(port=self.port, password=PASSWORD))

    def add_tls(self):
        """Returns the address at which it will also be served over TLS, with a self-signed certificate."""
        self_signed()
        port = free_port()
        with Path("mediamtx.yml").open("a") as config:
            config.write(TLS.format(port=port))
        return self.address.replace("rtsp:", "rtsps:").replace(f":{self.port}/", f":{port}/")

    def start(self, size="480x270", encoding="-s {size} -c:v libx264 -preset ultrafast -tune zerolatency -g 10"):
        with Path("mediamtx.log").open("w") as log:
            self._server = self._processes.enter_context(running(program("mediamtx"), stdout=log, stderr=log))
        wait_for(lambda: is_listening(self.port))
        encoding = f"{encoding.format(size=size)} -f rtsp -rtsp_transport tcp".split()
        target = f"rtsp://127.0.0.1:{self.port}/yard"
        self._processes.enter_context(
            running(program("ffmpeg"), "-re", "-stream_loop", -1, "-i", self._film, *encoding, target)
        )
        wait_for(lambda: "is publishing" in Path("mediamtx.log").read_text())

    def stall(self):
        self._server.send_signal(signal.SIGSTOP)

    def stop(self):
        self._processes.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()


@pytest.fixture
def camera(film):
    with Camera(film.path) as camera:
        camera.start()
        yield camera


@pytest.fixture(scope="module")
def chromium():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A script's error, or a request to another host, fails the test."""
    faults = []
    page = chromium.new_page(viewport={"width": 1280, "height": 900})
    page.on("pageerror", faults.append)
    page.on("request", lambda asked: asked.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(asked.url))
    yield page
    for context in chromium.contexts:
        context.close()
    assert not faults
