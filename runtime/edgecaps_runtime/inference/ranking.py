"""Comparison of outputs whose rows are ranked, such as the outputs of TopK and NMS.

Any change in arithmetic orders near ties differently, so two correct outputs can differ in most of their rows. Their
sorted scores still agree.
"""

from typing import Any

import numpy as np

from edgecaps_runtime.types import Array


def ranked_part(expected: Array) -> tuple[Any, ...] | None:
    """Returns an index that selects the scores of a ranked output, or None if nothing is sorted.

    The index selects all of a vector that is in descending order, or else the columns that are in descending order.
    """
    if expected.size > 1 and np.prod(expected.shape[:-1]) == 1:
        return (...,) if (np.diff(expected) <= 0).all() else None
    if expected.ndim < 2:
        return None
    steps = np.diff(expected, axis=-2).reshape(-1, expected.shape[-1])
    is_sorted = (steps <= 0).all(axis=0) & (steps < 0).any(axis=0)
    return (..., is_sorted) if is_sorted.any() else None
