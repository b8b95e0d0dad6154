"""Comparison of outputs whose rows are ranked, such as those of TopK and NMS.

Rounding can reorder rows of nearly equal scores, so two correct outputs may agree only in their sorted scores.
"""

from typing import Any

import numpy as np

from edgecaps_runtime.types import Array


def ranked_part(expected: Array) -> tuple[Any, ...] | None:
    """Returns an index of what descends: a whole vector, or those columns of a table. None if nothing does."""
    if expected.size > 1 and np.prod(expected.shape[:-1]) == 1:
        return (...,) if (np.diff(expected) <= 0).all() else None
    if expected.ndim < 2:
        return None
    steps = np.diff(expected, axis=-2).reshape(-1, expected.shape[-1])
    is_sorted = (steps <= 0).all(axis=0) & (steps < 0).any(axis=0)
    return (..., is_sorted) if is_sorted.any() else None
