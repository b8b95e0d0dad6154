"""Run by a Jetson's Python: opens a source, and prints what it gave as JSON."""

import itertools
import json
import sys
import time
from contextlib import closing, suppress

import cv2
import psutil

from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.sources.capture import Capture
from edgecaps_runtime.sources.parse import parse_source

BITS = 8


def number_in(image):
    """A frame's number is written in stripes, from left to right."""
    stripes = cv2.resize(image[..., 1], (BITS, 1), interpolation=cv2.INTER_AREA)[0]
    return sum(1 << bit for bit, level in enumerate(stripes) if level > 127)


def until_its_end(source):
    try:
        yield from iter(source.read, None)
    except PartialResult as damage:
        print(damage, file=sys.stderr)


def frames(text, most):
    with closing(parse_source(text)) as source:
        source.open()
        images, times, *_ = zip(*itertools.islice(until_its_end(source), int(most)), strict=True)
    numbers = [number_in(image) for image in images]
    route = source.route.name if isinstance(source, Capture) else None
    return {"route": route, "shape": images[0].shape, "fps": source.fps, "numbers": numbers, "times": times}


def retries(text, count):
    source, process, states = parse_source(text), psutil.Process(), []
    for _ in range(int(count) + 1):
        # The kernel still counts a thread for a moment after it has ended. A leaked thread outlasts this wait.
        deadline = time.monotonic() + 1
        while states and process.num_threads() > states[0][1] and time.monotonic() < deadline:
            time.sleep(0.001)
        states.append([process.num_fds(), process.num_threads(), len(process.children(recursive=True))])
        with suppress(UserError), closing(source):
            source.open()
            sys.exit("it opened")
    return states


if __name__ == "__main__":
    print(json.dumps({"frames": frames, "retries": retries}[sys.argv[1]](*sys.argv[2:])))
