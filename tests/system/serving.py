"""Commands that serve a page, and requests to it."""

import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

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
