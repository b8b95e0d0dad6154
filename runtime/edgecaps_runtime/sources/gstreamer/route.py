"""The GStreamer route, which starts the child process, reads the child's frames, and ends the child."""

import io
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

import cv2
import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sources import FIRST_FRAME_SECONDS, STALL_SECONDS, Decoded, DecodedFrames, GeneratorSource
from edgecaps_runtime.sources.gstreamer import worker
from edgecaps_runtime.system.addresses import redact
from edgecaps_runtime.system.isolation import describe_exit
from edgecaps_runtime.types import Array

_CHANNELS_AND_CONVERSION = {"BGRx": (4, cv2.COLOR_BGRA2BGR), "BGR": (3, None), "GRAY8": (1, cv2.COLOR_GRAY2BGR)}
# Why Argus, a Jetson's CSI camera service, failed. nvarguscamerasrc prints the reason, and posts no error with it.
ARGUS_REASONS = {
    "No cameras available": "Check the ribbon cable, the camera's number, and its overlay in jetson-io",
    "Invalid camera device specified": "Give a lower number, as in csi://0",
    "Failed to create CaptureSession": "Stop the program that has it, or run: sudo systemctl restart nvargus-daemon",
    "Frame Rate specified is greater than supported": "Ask for fewer frames a second, as in 'csi://0?fps=21'",
}


class GStreamerRoute(GeneratorSource):
    name = "GStreamer"

    def __init__(self, pipeline: str, *, live: bool) -> None:
        self.pipeline = pipeline
        self.live = live
        self.fps = 0.0

    def frames(self) -> DecodedFrames:
        ours, theirs = socket.socketpair()
        with theirs:
            child = subprocess.Popen(
                [sys.executable, "-I", "-S", worker.__file__, str(theirs.fileno())],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C must reach only the parent, whose loop then closes its sources.
            )
        argus_reasons: list[str] = []
        reader = threading.Thread(target=_find_reason, args=(child.stdout, argus_reasons), name="argus", daemon=True)
        reader.start()
        has_died = False
        try:
            with ours, ours.makefile("rb") as incoming:
                ours.settimeout(FIRST_FRAME_SECONDS)
                ours.sendall(json.dumps(self.pipeline).encode() + b"\n")
                while "error" not in (about := _next_message(incoming)):
                    self.fps = about["fps"]
                    yield Decoded(_next_image(incoming, about), about["timestamp"], pixel_aspect=about["pixel_aspect"])
                    if self.live:
                        ours.settimeout(STALL_SECONDS)
            failure = about["error"] and redact(about["error"])
        except TimeoutError:
            failure = f"no frame came for {ours.gettimeout():g} seconds"
        except (EOFError, ConnectionError):
            has_died = True
        finally:
            with suppress(subprocess.TimeoutExpired):
                child.wait(worker.stop_seconds(self.pipeline))  # It stops by itself once its socket is closed.
            child.kill()
            child.wait()
            reader.join(1)
        if argus_reasons and worker.ARGUS in self.pipeline:
            raise UserError(argus_reasons[0])
        if has_died:
            raise UserError(f"its process {describe_exit(child.returncode)}")
        if failure:
            raise UserError(failure)


def _next_message(incoming: io.BufferedReader) -> dict[str, Any]:
    line = incoming.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return dict(json.loads(line))


def _next_image(incoming: io.BufferedReader, about: dict[str, Any]) -> Array:
    pixels = np.empty(about["bytes"], np.uint8)
    if incoming.readinto(pixels.data) < len(pixels):
        raise EOFError
    channels, conversion = _CHANNELS_AND_CONVERSION[about["format"]]
    height, width = about["height"], about["width"]
    stride = (width * channels + 3) // 4 * 4  # GStreamer pads rows to a multiple of 4 bytes.
    rows = pixels[: height * stride].reshape(height, stride)
    image = rows[:, : width * channels].reshape(height, width, channels)
    # A moving object is at different places in the two fields of an interlaced frame, so only one field is kept.
    if about["is_interlaced"]:
        image = cv2.resize(image[::2], (width, height))
    return np.ascontiguousarray(image) if conversion is None else cv2.cvtColor(image, conversion)


def _find_reason(output: IO[bytes], found: list[str]) -> None:
    """Reads all the child's output, and keeps only the first of `ARGUS_REASONS`, since a line may hold a password."""
    with output:
        while line := output.readline(4096):
            for text, fix in ARGUS_REASONS.items():
                if text.encode() in line and not found:
                    found.append(f'Argus says "{text}". {fix}')


def _environment() -> dict[str, str]:
    """NVIDIA's elements get no EGL display from one that `ssh -X` forwards, but they work without DISPLAY."""
    is_local = os.environ.get("DISPLAY", "").startswith((":", "unix:"))
    return {name: value for name, value in os.environ.items() if is_local or name != "DISPLAY"}
