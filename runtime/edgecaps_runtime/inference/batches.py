"""Splitting and padding of any number of samples, for a session that accepts only certain batch sizes."""

from collections.abc import Iterator

import numpy as np

from edgecaps_runtime.inference import Session, Tensors
from edgecaps_runtime.types import Array


def padded_batches(feeds: Tensors, sizes: tuple[int, ...]) -> Iterator[Tensors]:
    """Yields the samples in order. The last batch is padded with copies of the last sample."""
    if not sizes:
        yield feeds
        return
    count = _count(feeds)
    for start in range(0, count, sizes[-1]):
        size = next((size for size in sizes if size >= count - start), sizes[-1])
        rows = np.minimum(np.arange(start, start + size), count - 1)
        yield {name: array[rows] for name, array in feeds.items()}


def run_in_batches(session: Session, feeds: Tensors) -> dict[str, Array]:
    """Runs any number of samples. Every input and output of the model must have the samples on its first axis."""
    count = _count(feeds)
    parts = [session.run(batch) for batch in padded_batches(feeds, session.batch_sizes)]
    return {name: np.concatenate([part[name] for part in parts])[:count] for name in session.outputs}


def _count(feeds: Tensors) -> int:
    return len(next(iter(feeds.values())))
