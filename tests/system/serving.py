"""Commands that serve a page, requests to it, and a camera to point them at."""

import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2

from tests.helpers import EDGECAPS, free_port, is_listening, running, wait_for


def get(port, path, body=None, **headers):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
            return reply.status, reply.read().decode(errors="replace")
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


@contextmanager
def served(*words, port=None):
    """The port and the process, which must end cleanly."""
    port = port or free_port()
    with Path("log").open("w") as log, running(*EDGECAPS, *words, "--serve", port, stdout=log, stderr=log) as process:
        wait_for(lambda: is_listening(port))
        yield port, process
        process.terminate()
        assert process.wait(30) == 0
    assert "Traceback" not in Path("log").read_text()


@contextmanager
def mjpeg_camera(image):
    """The address of one that always shows this image."""
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()

    class Mjpeg(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for _ in range(300):
                    self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
                    time.sleep(0.01)

    with ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
