"""Comparing two things on a machine whose speed wanders."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2


def side_by_side(
    *contenders: Callable[[], object], rounds: int, repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The median seconds of one call of each. They take turns, so that a slow spell falls on all of them."""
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
    """Gives a clock of the processor time of all threads. A device's other cores have other cameras to serve."""
    cores, threads = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {max(cores)})
    cv2.setNumThreads(1)
    try:
        yield time.process_time
    finally:
        os.sched_setaffinity(0, cores)
        cv2.setNumThreads(threads)
