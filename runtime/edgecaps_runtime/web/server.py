"""The HTTP server and its access control."""

import hmac
import logging
import re
import socket
import threading
from functools import partial
from http import HTTPStatus
from typing import Any

import jinja2
from flask import Flask, Response, render_template, request
from pydantic import ValidationError
from waitress import wasyncore
from waitress.server import create_server

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.addresses import is_loopback, redact

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 64 * 2**20
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def new_app(package: str) -> Flask:
    """The templates are in `package`, and may include this package's."""
    app = Flask(package, static_folder=None)
    app.jinja_loader = jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)])
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.register_error_handler(UserError, lambda error: plain(str(error), HTTPStatus.BAD_REQUEST))
    app.register_error_handler(ValidationError, _bad_request)
    return app


def _bad_request(error: ValidationError) -> Response:
    problem = error.errors()[0]
    where = " ".join(map(str, problem["loc"])) or "The request"
    return plain(f"{where}: {problem['msg']}.", HTTPStatus.BAD_REQUEST)


def plain(text: str, status: HTTPStatus = HTTPStatus.OK) -> Response:
    return Response(f"{text}\n".encode(errors="backslashreplace"), status, mimetype="text/plain")


def unframed(page: str) -> Response:
    """Returns a page that cannot be shown in an iframe, which prevents clickjacking by another site."""
    return Response(page, headers={"X-Frame-Options": "DENY"})


class WebServer:
    """Binds its port on creation, and answers requests after `start`."""

    def __init__(self, address: str, token: str | None) -> None:
        host, _, port = address.rpartition(":")
        host = host.strip("[]") or "127.0.0.1"
        if not port.isdecimal() or int(port) > 65535 or not re.fullmatch(r"[\w.:%-]+", host):
            raise UserError(f"--serve takes PORT or HOST:PORT, such as 8080, not {redact(address)!r}.")
        if not token and not is_loopback(host):
            raise UserError(
                f"Serving on {host} would show the camera to the network. Set EDGECAPS_TOKEN or --token to a secret, "
                f"or keep to this machine with --serve {port}."
            )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, int(port)), family=family, dualstack_ipv6=host == "::")
        except OSError as error:
            raise UserError(f"Cannot serve on {address}: {error.strerror}. Choose another port or host.") from error
        self._token = token
        self._channels: dict[int, Any] = {}
        self._server: Any = None
        url_host = f"[{host}]" if ":" in host else host
        self.url = f"http://{url_host}:{self._socket.getsockname()[1]}/"

    def start(self, app: Flask) -> None:
        app.before_request(partial(_refusal, self._token))
        app.after_request(_with_headers)
        most = app.config["MAX_CONTENT_LENGTH"] or MAX_REQUEST_BYTES
        self._server = create_server(
            app, self._channels, sockets=[self._socket], channel_timeout=30, max_request_body_size=most
        )
        self._thread = threading.Thread(target=self._server.run, name="web", daemon=True)
        self._thread.start()
        log.info("Serving on %s%s", self.url, ", which asks for the token" if self._token else "")

    def close(self) -> None:
        if self._server:
            self._server.task_dispatcher.shutdown()  # It waits for running requests, which may be moving files.
            self._server.trigger.pull_trigger(partial(wasyncore.close_all, self._channels))
            self._thread.join(5)
        self._socket.close()


def _refusal(token: str | None) -> Response | None:
    if request.method not in ("GET", "HEAD") and not _is_own_page():
        return plain("Only this server's own page may change anything.", HTTPStatus.FORBIDDEN)
    if token:
        given = request.args.get("token") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        # A + that is pasted into a URL arrives as a space.
        if hmac.compare_digest(given.replace(" ", "+").encode(), token.replace(" ", "+").encode()):
            return None
        if request.path == "/":
            return Response(render_template("token.html", was_wrong=bool(given)), HTTPStatus.UNAUTHORIZED)
        return plain("Add ?token=... or an Authorization: Bearer header.", HTTPStatus.UNAUTHORIZED)
    # By DNS rebinding, a web site could point its name at this machine, and watch the cameras in a visitor's browser.
    host = request.headers.get("Host", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return None if is_loopback(name) else plain("Use localhost, or set a token.", HTTPStatus.FORBIDDEN)


def _is_own_page() -> bool:
    """Guards against CSRF. Browsers say where a request is from, and other sites need a CORS preflight to send JSON."""
    is_own = request.origin is None or request.origin.partition("://")[2] == request.headers.get("Host")
    return is_own and request.is_json and request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
