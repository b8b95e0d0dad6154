"""What several test files share."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgecaps.data.formats.named import digits
from edgecaps.deploy.doctor import checks
from edgecaps_runtime.errors import UserError

ROOT = Path(__file__).parents[1]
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


def need_gstreamer():
    return need(_has_gstreamer(), "GStreamer and its base and good plugins")


@cache
def _has_gstreamer():
    try:
        return bool(checks.gstreamer(jetson=False))
    except UserError:
        return False


def standin_environment(*wanted, installed_runtime=False):
    """The variables that give new processes this checkout's code, and the stand-ins that are `wanted`.

    Another environment's `installed_runtime` is a copy of this checkout's, whose kernels are already compiled.
    """
    folders = ["tests/standins/site", ".", "export", "calibration"] + ([] if installed_runtime else ["runtime"])
    path = os.pathsep.join(str(ROOT / folder) for folder in folders)
    return {"PYTHONPATH": path, "EDGECAPS_TEST_STANDINS": " ".join(wanted)}


def put_modules_first(monkeypatch, environment, **sources):
    """New processes get that `environment`, and import these sources in place of the modules of their names."""
    folder = Path("modules").absolute()
    folder.mkdir()
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    for name, value in environment.items():
        monkeypatch.setenv(name, f"{folder}{os.pathsep}{value}" if name == "PYTHONPATH" else value)
    monkeypatch.syspath_prepend(folder)  # which call_in_child hands on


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
