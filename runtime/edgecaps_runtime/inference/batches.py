"""Any number of samples through a session that takes only some batch sizes."""

from collections.abc import Iterator

import numpy as np

from edgecaps_runtime.inference import Session, Tensors
from edgecaps_runtime.types import Array


def padded_batches(feeds: Tensors, sizes: tuple[int, ...]) -> Iterator[Tensors]:
    """The samples in order, in batches of those `sizes`. The last is filled up with copies of the last sample."""
    if not sizes:
        yield feeds
        return
    count = _count(feeds)
    for start in range(0, count, sizes[-1]):
        size = next((size for size in sizes if size >= count - start), sizes[-1])
        rows = np.minimum(np.arange(start, start + size), count - 1)
        yield {name: array[rows] for name, array in feeds.items()}


def run_in_batches(session: Session, feeds: Tensors) -> dict[str, Array]:
    """For models whose inputs and outputs all have the samples along their first axis."""
    count, parts = _count(feeds), [session.run(batch) for batch in padded_batches(feeds, session.batch_sizes)]
    return {name: np.concatenate([part[name] for part in parts])[:count] for name in session.outputs}


def _count(feeds: Tensors) -> int:
    return len(next(iter(feeds.values())))
