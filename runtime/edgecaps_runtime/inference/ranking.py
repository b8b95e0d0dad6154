"""Comparison of outputs whose rows are ranked, such as the outputs of TopK and NMS.

Any change in rounding can reorder rows whose scores are nearly equal, so two correct outputs can differ in most of
their rows. Their sorted scores still agree.
"""

from typing import Any

import numpy as np

from edgecaps_runtime.types import Array


def ranked_part(expected: Array) -> tuple[Any, ...] | None:
    """Returns an index that selects the scores of a ranked output, or None if nothing is sorted.

    If the output is a vector in descending order, the index selects the whole vector. If the output is a table, the
    index selects the columns that are in descending order.
    """
    if expected.size > 1 and np.prod(expected.shape[:-1]) == 1:
        return (...,) if (np.diff(expected) <= 0).all() else None
    if expected.ndim < 2:
        return None
    steps = np.diff(expected, axis=-2).reshape(-1, expected.shape[-1])
    is_sorted = (steps <= 0).all(axis=0) & (steps < 0).any(axis=0)
    return (..., is_sorted) if is_sorted.any() else None
