"""Latency measurement of a session, done the way trtexec does it."""

import math
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from edgecaps_runtime.inference import Session, Tensors, noise
from edgecaps_runtime.inference.batches import padded_batches, run_in_batches

Value = TypeVar("Value")

WARM_UP_SECONDS = 0.2
MIN_QUERIES = 10
LAYER_REPEATS = 50


def summarize(milliseconds: Iterable[float]) -> dict[str, float]:
    """Each percentile is a measured value, never interpolated, so that it compares with trtexec's."""
    ordered = sorted(milliseconds)
    count = len(ordered)
    percentiles = {f"p{p}": ordered[max(count - 1 - math.floor((100 - p) * count / 100), 0)] for p in (90, 95, 99)}
    middle = {"mean": statistics.fmean(ordered), "median": statistics.median(ordered)}
    return {"min": ordered[0], **middle, **percentiles, "max": ordered[-1]}


def measure(
    session: Session, batch: int, seconds: float, *, layers: bool = False, sides: tuple[int, ...] = ()
) -> dict[str, Any]:
    """A query is `batch` samples, split and padded as in use. `sides` is a sample's shape, for a dynamic input."""
    rng = np.random.default_rng(0)
    feeds = {name: noise((batch, *(sides or shape[1:])), dtype, rng) for name, (dtype, shape) in session.inputs.items()}
    parts = list(padded_batches(feeds, session.batch_sizes))

    def summed(times_of: Callable[[Tensors], dict[str, float]]) -> dict[str, float]:
        each = [times_of(part) for part in parts]
        return {name: sum(times.get(name, 0) for times in each) for name in each[0]}

    def query() -> None:  # It drops the outputs, which `_repeat` would keep.
        run_in_batches(session, feeds)

    _repeat(query, WARM_UP_SECONDS)
    queries, _ = _repeat(partial(summed, session.time_phases), seconds / 2)
    phases = {phase: summarize(times[phase] for times in queries) for phase in queries[0]}
    # Throughput is measured apart, because timing the phases runs an engine twice: with and without its CUDA graph.
    calls, elapsed = _repeat(query, seconds / 2)
    return {
        "batch": batch,
        "queries": len(queries),
        "latency_ms": phases.pop("latency"),
        "plain_latency_ms": phases.pop("plain_latency", None),
        "phases_ms": phases,
        "throughput_qps": len(calls) / elapsed,
        "crops_per_second": batch * len(calls) / elapsed,
        "layers_ms": summed(partial(session.time_layers, repeats=LAYER_REPEATS)) if layers else {},
    }


def _repeat(call: Callable[[], Value], seconds: float) -> tuple[list[Value], float]:
    """Returns the results and the elapsed seconds."""
    results: list[Value] = []
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or len(results) < MIN_QUERIES:
        results.append(call())
    return results, elapsed
