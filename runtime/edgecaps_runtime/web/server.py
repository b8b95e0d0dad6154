"""The HTTP server, and who may use it."""

import hmac
import ipaddress
import logging
import re
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from edgecaps_runtime.analytics.zones import Zone
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.system.addresses import redact
from edgecaps_runtime.types import Result
from edgecaps_runtime.web.site import Reply, Site

log = logging.getLogger(__name__)


class WebServer:
    def __init__(self, address: str, token: str | None, stats: Stats, zones: Sequence[Zone] = ()) -> None:
        host, _, port = address.rpartition(":")
        host = host.strip("[]") or "127.0.0.1"
        if not port.isdecimal() or int(port) > 65535 or not re.fullmatch(r"[\w.:%-]+", host):
            raise UserError(f"--serve takes PORT or HOST:PORT, such as 8080, not {redact(address)!r}.")
        if not token and not _is_loopback(host):
            raise UserError(
                f"Serving on {host} would show the camera to the network. Set EDGECAPS_TOKEN or --token to a secret, "
                f"or keep to this machine with --serve {port}."
            )
        self._site = Site(stats, zones)
        try:
            self._server = _Server(host, int(port), self._site, token)
        except OSError as error:
            raise UserError(f"Cannot serve on {address}: {error.strerror}. Choose another port or host.") from error
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.1], name="web", daemon=True).start()
        shown_host = f"[{host}]" if ":" in host else host
        log.info("Serving on http://%s:%d/%s", shown_host, self.port, "?token=..." if token else "")

    def write(self, result: Result) -> None:
        self._site.latest[result.frame.source] = result

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class _Server(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, site: Site, token: str | None) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.site, self.token = site, token
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # else the client has gone
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path, _, fields = self.path.partition("?")
        query = dict(parse_qsl(fields))
        reply = self._refusal(query) or self.server.site.answer(path, query)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Content-Length", str(len(reply.body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.end_headers()
        self.wfile.write(reply.body)

    def _refusal(self, query: dict[str, str]) -> Reply | None:
        if token := self.server.token:
            given = query.get("token") or self.headers.get("Authorization", "").removeprefix("Bearer ")
            # A + that is pasted into an address arrives as a space.
            if not hmac.compare_digest(*(text.replace(" ", "+").encode() for text in (given, token))):
                return Reply(b"Add ?token=... or an Authorization: Bearer header.\n", status=HTTPStatus.UNAUTHORIZED)
            return None
        # A web site could point a name of its own at this machine, and so watch through its visitor's browser.
        host = self.headers.get("Host", "localhost")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        return None if _is_loopback(name) else Reply(b"Use localhost, or set a token.\n", status=HTTPStatus.FORBIDDEN)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: their addresses carry the token."""
