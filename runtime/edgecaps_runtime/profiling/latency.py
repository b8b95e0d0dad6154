"""Timing a backend the way trtexec does."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from edgecaps_runtime.inference import Backend

WARM_UP_SECONDS, FEWEST_QUERIES, LAYER_REPEATS = 0.2, 10, 50


def summarize(milliseconds: Iterable[float]) -> dict[str, float]:
    """Percentiles are samples, never interpolated, so that they compare with trtexec's."""
    ordered = sorted(milliseconds)
    count = len(ordered)
    percentiles = {f"p{p}": ordered[max(count - 1 - math.floor((100 - p) * count / 100), 0)] for p in (90, 95, 99)}
    middle = {"mean": statistics.fmean(ordered), "median": statistics.median(ordered)}
    return {"min": ordered[0], **middle, **percentiles, "max": ordered[-1]}


def measure(backend: Backend, batch: int, seconds: float, *, layers: bool = False) -> dict[str, Any]:
    crops = np.random.default_rng(0).random((batch, *backend.shape), np.float32)
    start = time.perf_counter()
    while time.perf_counter() - start < WARM_UP_SECONDS:
        backend.run(crops)
    phases: dict[str, list[float]] = defaultdict(list)
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or len(phases["latency"]) < FEWEST_QUERIES:
        for phase, milliseconds in backend.time_phases(crops).items():
            phases[phase].append(milliseconds)
    latencies = phases.pop("latency")
    return {
        "batch": batch,
        "queries": len(latencies),
        "latency_ms": summarize(latencies),
        "phases_ms": {phase: summarize(times) for phase, times in phases.items()},
        "throughput_qps": len(latencies) / elapsed,
        "crops_per_second": batch * len(latencies) / elapsed,
        "layers_ms": backend.time_layers(crops, LAYER_REPEATS) if layers else {},
    }
