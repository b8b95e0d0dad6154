"""The child process, which plays one pipeline and sends its frames through the socket whose descriptor it is given.

The pipeline comes through the socket too, since it may hold a password, and other users can read a command line. Each
message to the parent is a line of JSON. A frame's is followed by its pixels, and the last is `{"error": text or null}`.

This script needs only the standard library. It calls GStreamer through ctypes, because PyGObject has no wheels, and the
system's PyGObject works only with the system's Python.
"""

import ctypes
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

CAPS = b"video/x-raw,format={BGRx,BGR,GRAY8}"
STATE_NULL, STATE_PLAYING = 1, 4
MESSAGE_ERROR = 2
POLL_NANOSECONDS = 20_000_000
NO_TIME = 2**64 - 1
ARGUS = "nvarguscamerasrc"
UNBUFFERED = 2  # C's _IONBF


class Failure(Exception):
    pass


class GError(ctypes.Structure):
    _fields_ = ("domain", c_int), ("code", c_int), ("message", c_char_p)


class GstBuffer(ctypes.Structure):
    """The first fields of a GstBuffer: a GstMiniObject of 64 bytes, a pointer to its pool, and the timestamp."""

    _fields_ = ("mini_object", c_uint64 * 8), ("pool", c_void_p), ("pts", c_uint64)


@cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libgstapp-1.0.so.0")  # The functions of GStreamer's core and GLib are found through it too.
    except OSError as error:
        raise Failure("it is not installed; run: sudo apt install gstreamer1.0-plugins-good") from error


def call(name: str, *arguments: object, returns: Any = c_void_p) -> Any:
    """Calls a C function. A pointer is returned as a c_void_p, because ctypes would truncate an int passed to C."""
    function = _library()[name]
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


class Player:
    def __init__(self, description: str) -> None:
        self._description = description
        self._pipeline = c_void_p()

    def frames(self) -> Iterator[tuple[dict[str, Any], ctypes.Array[ctypes.c_char]]]:
        sink = self._start()
        bus = call("gst_element_get_bus", self._pipeline)
        pixels = ctypes.create_string_buffer(0)
        error = ctypes.POINTER(GError)()
        while True:
            if sample := call("gst_app_sink_try_pull_sample", sink, c_uint64(POLL_NANOSECONDS)):
                buffer = call("gst_sample_get_buffer", sample)
                size = call("gst_buffer_get_size", buffer, returns=c_size_t)
                if size != len(pixels):
                    pixels = ctypes.create_string_buffer(size)
                call("gst_buffer_extract", buffer, c_size_t(0), pixels, c_size_t(size))
                about = _describe(call("gst_sample_get_caps", sample)) | {"bytes": size, "timestamp": _seconds(buffer)}
                call("gst_mini_object_unref", sample)
                yield about, pixels
            # A failing pipeline posts its error before end-of-stream reaches the sink, so the bus is read second.
            has_ended = not sample and call("gst_app_sink_is_eos", sink, returns=c_int)
            message = call("gst_bus_pop_filtered", bus, MESSAGE_ERROR)  # This call also frees all the other messages.
            if message and not error:
                call("gst_message_parse_error", message, byref(error), None)
            if error and not sample:
                _raise(error)
            if has_ended and self._is_playing():
                return

    def stop(self) -> None:
        if self._pipeline:
            call("gst_element_set_state", self._pipeline, STATE_NULL)

    def _start(self) -> c_void_p:
        """Starts the pipeline, and returns its appsink."""
        call("gst_init", None, None)
        error = ctypes.POINTER(GError)()
        self._pipeline = call("gst_parse_launch", os.fsencode(self._description), byref(error))
        if error:
            _raise(error)
        sinks = call("gst_bin_iterate_all_by_element_factory_name", self._pipeline, b"appsink")
        value = (c_uint64 * 3)()  # an empty GValue
        call("gst_iterator_next", sinks, value)
        sink: c_void_p = call("g_value_get_object", value)
        call("gst_app_sink_set_caps", sink, call("gst_caps_from_string", CAPS))
        # Without a limit on the sink's buffers, the decoded frames of a video file would fill memory.
        if not call("gst_app_sink_get_max_buffers", sink, returns=c_int):
            call("gst_app_sink_set_max_buffers", sink, 2)
        call("gst_element_set_state", self._pipeline, STATE_PLAYING)
        return sink

    def _is_playing(self) -> bool:
        """A sink that has not started yet also reports end-of-stream."""
        state = c_int()
        call("gst_element_get_state", self._pipeline, byref(state), None, c_uint64(POLL_NANOSECONDS))
        return state.value == STATE_PLAYING


def _describe(caps: c_void_p) -> dict[str, Any]:
    fields = call("gst_caps_get_structure", caps, 0)
    width, height = c_int(), c_int()
    call("gst_structure_get_int", fields, b"width", byref(width))
    call("gst_structure_get_int", fields, b"height", byref(height))
    interlacing = call("gst_structure_get_string", fields, b"interlace-mode", returns=c_char_p)
    return {
        "width": width.value,
        "height": height.value,
        "format": call("gst_structure_get_string", fields, b"format", returns=c_char_p).decode(),
        "fps": _fraction(fields, b"framerate"),
        "pixel_aspect": _fraction(fields, b"pixel-aspect-ratio") or 1.0,
        "is_interlaced": interlacing in (b"interleaved", b"mixed"),
    }


def _fraction(fields: c_void_p, name: bytes) -> float:
    numerator, denominator = c_int(), c_int(1)
    call("gst_structure_get_fraction", fields, name, byref(numerator), byref(denominator))
    return numerator.value / denominator.value


def _seconds(buffer: c_void_p) -> float | None:
    pts = ctypes.cast(buffer, ctypes.POINTER(GstBuffer)).contents.pts
    return None if pts == NO_TIME else float(pts / 1e9)


def _raise(error: Any) -> None:
    raise Failure(error.contents.message.decode(errors="replace").rstrip("."))


def _send_frames(player: Player, parent: socket.socket) -> None:
    def send(message: dict[str, Any]) -> None:
        parent.sendall(json.dumps(message).encode() + b"\n")

    with suppress(OSError):  # The parent has closed its end of the socket.
        try:
            for about, pixels in player.frames():
                send(about)
                parent.sendall(pixels)
            send({"error": None})
        except Failure as failure:
            send({"error": str(failure)})


def stop_seconds(pipeline: str) -> int:
    """An Argus camera may wait for 3 and then 5 seconds as it stops, and a kill in that time can hang its daemon."""
    return 10 if ARGUS in pipeline else 2


def main() -> None:
    # What an element prints must reach the parent at once, since `_exit` flushes nothing.
    libc = ctypes.CDLL(None)
    libc.setvbuf(c_void_p.in_dll(libc, "stdout"), None, UNBUFFERED, c_size_t(0))
    parent = socket.socket(fileno=int(sys.argv[1]))
    incoming = parent.makefile("rb")
    pipeline = json.loads(incoming.readline())
    player = Player(pipeline)
    threading.Thread(target=_send_frames, args=(player, parent), daemon=True).start()
    with suppress(OSError):
        incoming.read()  # blocks until the parent closes the socket or dies
    signal.alarm(stop_seconds(pipeline))  # The alarm ends this process if stopping hangs.
    player.stop()  # The camera's daemon and RTSP servers are slow to release a client that leaves without notice.
    os._exit(0)


if __name__ == "__main__":
    main()
