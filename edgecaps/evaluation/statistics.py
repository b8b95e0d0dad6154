"""How sure a figure is, whether two models differ, and what a threshold lets in."""

from typing import Any

import numpy as np
from scipy.stats import binomtest

from edgecaps_runtime.types import Array

STRANGER_RATES = (0.01, 0.05, 0.1)


def interval(right: int, count: int) -> tuple[float, float]:
    """Wilson's 95% interval."""
    low, high = binomtest(right, count).proportion_ci(method="wilson")
    return float(low), float(high)


def mcnemar(first_right: Array, second_right: Array) -> dict[str, Any]:
    """The exact test, on the images that only one of two models gets right."""
    only_first, only_second = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    differing = only_first + only_second
    p_value = float(binomtest(only_first, differing).pvalue) if differing else 1.0
    return {"only_this_right": only_first, "only_other_right": only_second, "p_value": p_value}


def open_set(known: Array, strangers: Array, threshold: float) -> dict[str, Any]:
    """From each image's best score. A score at or above a threshold is accepted."""

    def at(level: float) -> dict[str, float]:
        return {
            "threshold": level,
            "strangers_accepted": float(np.mean(strangers.astype(float) >= level)),
            "known_accepted": float(np.mean(known.astype(float) >= level)),
        }

    falling = np.sort(strangers.astype(float))[::-1]
    just_above = {rate: float(np.floor(falling[int(rate * len(falling))] * 1e4) + 1) / 1e4 for rate in STRANGER_RATES}
    return {
        "count": len(strangers),
        **at(threshold),
        "at_95_percent_known": at(float(np.sort(known)[int(0.05 * len(known))])),
        "thresholds": [{"target": rate, **at(level)} for rate, level in just_above.items()],
    }
