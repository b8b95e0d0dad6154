"""Comparing two things on a machine whose speed wanders."""

import statistics
import time
from collections.abc import Callable


def side_by_side(*contenders: Callable[[], object], rounds: int, repeats: int = 1) -> list[float]:
    """The median seconds of one call of each. They take turns, so that a slow spell falls on all of them."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, own in zip(contenders, times, strict=True):
            start = time.perf_counter()
            for _ in range(repeats):
                contender()
            own.append((time.perf_counter() - start) / repeats)
    return list(map(statistics.median, times))
