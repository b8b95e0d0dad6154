"""What several test files share."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgecaps.data.formats.named import digits

SKY = Path(__file__).with_name("sky")
EDGECAPS = [sys.executable, "-m", "edgecaps"]


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("EDGECAPS_TEST_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}; see .ci/setup")
    return found


def program(name):
    return need(shutil.which(name), name)


def from_setup(variable):
    return need(os.environ.get(variable), f"${variable}")


def digit_images(split="test", step=1):
    samples = digits(split)[::step]
    return np.array([sample.read() for sample in samples]), np.array([sample.label for sample in samples])


def save_digits(path, split="train", step=20, keep="0123456789"):
    images, labels = digit_images(split, step)
    chosen = np.isin(labels, list(keep))
    np.savez(path, images=images[chosen], labels=labels[chosen])
    return path


def save_image(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.full((12, 12, 3), 90, np.uint8) if pixels is None else pixels).save(path, **options)
    return path


def read_events(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(*command, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()
