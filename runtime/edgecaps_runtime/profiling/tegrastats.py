"""A Jetson's power draw and temperature, read from tegrastats while a block of code runs."""

import re
import shutil
import statistics
import subprocess
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_RAIL = re.compile(r"\b((?:VDD|VIN|POM)\w*) (\d+)(?:mW)?/")  # A rail's first number is its present power.
_SENSOR = re.compile(r"\b\w+@(-?\d+(?:\.\d+)?)C")
_TOTAL_RAILS = ("VDD_IN", "VIN", "POM_5V_IN")  # An AGX Orin has none of them.
_NO_READING = -256


def summarize_lines(lines: Iterable[str]) -> dict[str, Any]:
    rails: dict[str, list[float]] = defaultdict(list)
    temperatures = []
    for line in lines:
        for rail, milliwatts in _RAIL.findall(line):
            rails[rail].append(int(milliwatts) / 1000)
        temperatures += [celsius for celsius in map(float, _SENSOR.findall(line)) if celsius != _NO_READING]
    watts = {rail: statistics.fmean(readings) for rail, readings in rails.items()}
    return {
        "watts": watts,
        "total_watts": next((watts[rail] for rail in _TOTAL_RAILS if rail in watts), None),
        "max_celsius": max(temperatures, default=None),
    }


@contextmanager
def recording() -> Iterator[dict[str, Any]]:
    """Yields a dict that holds the summary once the block ends, and stays empty if there is no tegrastats."""
    summary: dict[str, Any] = {}
    if not shutil.which("tegrastats"):
        yield summary
        return
    with subprocess.Popen(["tegrastats", "--interval", "200"], stdout=subprocess.PIPE, text=True) as process:
        reader = threading.Thread(target=lambda: summary.update(summarize_lines(process.stdout or ())), daemon=True)
        reader.start()
        try:
            yield summary
        finally:
            process.terminate()
            reader.join(5)
