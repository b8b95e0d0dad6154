"""Comparing outputs whose rows are ranked, as those of TopK and NMS are.

Any change of arithmetic orders near ties differently, so two right outputs can differ in most of their rows. Their
sorted scores do not.
"""

from typing import Any

import numpy as np

from edgecaps_runtime.types import Array


def ranked_part(expected: Array) -> tuple[Any, ...] | None:
    """The index of the scores in an output: all of it if it is sorted, or else the columns that are, if any."""
    if expected.size > 1 and np.prod(expected.shape[:-1]) == 1:
        return (...,) if (np.diff(expected) <= 0).all() else None
    if expected.ndim < 2:
        return None
    steps = np.diff(expected, axis=-2).reshape(-1, expected.shape[-1])
    is_sorted = (steps <= 0).all(axis=0) & (steps < 0).any(axis=0)
    return (..., is_sorted) if is_sorted.any() else None
