"""The GStreamer route, which starts the child process, reads the child's frames, and ends the child."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import Any

import cv2
import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import FIRST_FRAME_SECONDS, STALL_SECONDS, Decoded
from edgecaps_runtime.sources.gstreamer import worker
from edgecaps_runtime.sources.gstreamer.argus import ArgusLog
from edgecaps_runtime.system.addresses import redact
from edgecaps_runtime.system.isolation import describe_exit
from edgecaps_runtime.types import Array

_CHANNELS_AND_CONVERSION = {"BGRx": (4, cv2.COLOR_BGRA2BGR), "BGR": (3, None), "GRAY8": (1, cv2.COLOR_GRAY2BGR)}


class GStreamerRoute:
    name = "GStreamer"

    def __init__(self, pipeline: str, *, live: bool) -> None:
        self.pipeline = pipeline
        self.live = live
        self.fps = 0.0
        self._opened = ExitStack()

    def open(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-I", "-S", worker.__file__, str(theirs.fileno())],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C must reach only the parent, whose loop then closes its sources.
            )
        assert self._child.stdout
        self._log = ArgusLog(self._child.stdout)
        self._opened.callback(self._end_child)
        self._opened.enter_context(self._socket)
        self._incoming = self._opened.enter_context(self._socket.makefile("rb"))
        self._socket.settimeout(FIRST_FRAME_SECONDS)
        with suppress(ConnectionError):  # If the child has already died, read() reports that.
            self._socket.sendall(json.dumps(self.pipeline).encode() + b"\n")

    def read(self) -> Decoded | None:
        try:
            about = self._next_message()
            if "error" not in about:
                return Decoded(self._image(about), about["timestamp"], pixel_aspect=about["pixel_aspect"])
            failure = about["error"] and redact(about["error"])
        except TimeoutError:
            failure = f"no frame came for {self._socket.gettimeout():g} seconds"
        except (EOFError, ConnectionError):
            self.close()
            failure = f"its process {describe_exit(self._child.returncode)}"
        if worker.ARGUS in self.pipeline:
            self.close()
            failure = self._log.reason or failure
        if failure:
            raise UserError(failure)
        return None

    def close(self) -> None:
        self._opened.close()

    def _next_message(self) -> dict[str, Any]:
        line = self._incoming.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return dict(json.loads(line))

    def _image(self, about: dict[str, Any]) -> Array:
        pixels = np.empty(about["bytes"], np.uint8)
        if self._incoming.readinto(pixels.data) < len(pixels):
            raise EOFError
        self.fps = about["fps"]
        if self.live:
            self._socket.settimeout(STALL_SECONDS)
        channels, conversion = _CHANNELS_AND_CONVERSION[about["format"]]
        height, width = about["height"], about["width"]
        stride = (width * channels + 3) // 4 * 4  # GStreamer pads rows to a multiple of 4 bytes.
        rows = pixels[: height * stride].reshape(height, stride)
        image = rows[:, : width * channels].reshape(height, width, channels)
        # A moving object is at different places in the two fields of an interlaced frame, so only one field is kept.
        if about["is_interlaced"]:
            image = cv2.resize(image[::2], (width, height))
        return np.ascontiguousarray(image) if conversion is None else cv2.cvtColor(image, conversion)

    def _end_child(self) -> None:
        """The child stops by itself once its socket is closed."""
        try:
            self._child.wait(worker.stop_seconds(self.pipeline))
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        self._log.close()


def _environment() -> dict[str, str]:
    """NVIDIA's elements get no EGL display from one that `ssh -X` forwards, but they work without DISPLAY."""
    is_local = os.environ.get("DISPLAY", "").startswith((":", "unix:"))
    return {name: value for name, value in os.environ.items() if is_local or name != "DISPLAY"}
