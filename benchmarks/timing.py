"""Helpers for comparing timings on a machine whose speed varies."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2


def side_by_side(
    *contenders: Callable[[], object], rounds: int, repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Returns each contender's median seconds per call. They take turns, so that a slow period affects them all."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, own in zip(contenders, times, strict=True):
            start = clock()
            for _ in range(repeats):
                contender()
            own.append((clock() - start) / repeats)
    return list(map(statistics.median, times))


@contextmanager
def on_one_core() -> Iterator[Callable[[], float]]:
    """Pins the process to one core, and yields a clock of the CPU time of all threads.

    One core is realistic, because a device's other cores serve other cameras.
    """
    cores, threads = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {max(cores)})
    cv2.setNumThreads(1)
    try:
        yield time.process_time
    finally:
        os.sched_setaffinity(0, cores)
        cv2.setNumThreads(threads)
