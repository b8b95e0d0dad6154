"""Confidence intervals, significance tests between two models, and acceptance rates at a threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import signal, stats

from edgecaps_runtime.types import Array

STRANGER_RATES = (0.01, 0.05, 0.1)


def interval(right: Array, counts: Array) -> tuple[float, float]:
    """Returns the 95% confidence interval of a proportion, given the number `right` out of `counts` in each group.

    This is the Wilson interval, with the effective sample size of the grouped images (Korn and Graubard, 1998).
    """
    right = right[counts > 0].astype(float)
    counts = counts[counts > 0].astype(float)
    if not len(counts):
        return 0.0, 1.0
    share = right.sum() / counts.sum()
    z = stats.norm.ppf(0.975)
    n = _effective_count(right, counts, z)
    centre = share + z * z / (2 * n)
    reach = z * np.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
    low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + z * z / n), 0, 1).round(12).tolist()
    return low, high


def _effective_count(right: Array, counts: Array, z: float) -> float:
    """Ranges from the number of groups, if a group's images err together, to that of images, if they err apart."""
    groups = len(counts)
    if groups == 1:
        return 1.0
    total = counts.sum()
    share = right.sum() / total
    typical = (counts * counts).sum() / total  # the mean size of the group that an image belongs to
    spread = ((right - share * counts) ** 2).sum() * groups / (groups - 1)
    # A few errors say little about how errors cluster, so one imaginary error is added, which affects its whole group.
    design_effect = (spread + typical) / (total * share * (1 - share) + 1)
    return float(np.clip(total / design_effect * (z / stats.t.ppf(0.975, groups - 1)) ** 2, total / typical, total))


def accuracy(is_right: Array, groups: Array) -> dict[str, Any]:
    """`groups` holds each image's group number."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return {
        "count": len(is_right),
        "groups": int(numbers.max()) + 1,
        "top1": float(is_right.mean()),
        "top1_interval": interval(np.bincount(numbers, is_right), np.bincount(numbers)),
    }


def accuracy_by_class(is_right: Array, groups: Array, truth: Array, classes: Sequence[str]) -> list[dict[str, Any]]:
    order = np.argsort(truth, kind="stable")
    numbers, starts = np.unique(truth[order], return_index=True)
    return [
        {"label": classes[number], **accuracy(is_right[own], groups[own])}
        for number, own in zip(numbers, np.split(order, starts[1:]), strict=True)
    ]


def mcnemar(first_right: Array, second_right: Array, groups: Array) -> dict[str, Any]:
    """Runs the exact McNemar test on the images that only one of two models gets right.

    Images of one group are not independent, so the test swaps the two models' results for a whole group at a time.
    """
    only_first = first_right & ~second_right
    only_second = second_right & ~first_right
    # A group's lead is how many more of its images the first model gets right than the second.
    leads = np.bincount(groups, only_first.astype(int) - only_second).astype(int)
    return {
        "only_this_right": int(only_first.sum()),
        "only_other_right": int(only_second.sum()),
        "p_value": _sign_flip_test(leads[leads != 0]),
    }


def _sign_flip_test(leads: Array) -> float:
    """Returns the two-sided p-value of the sum of `leads`, if each lead is equally likely to have either sign."""
    chances = np.ones(1)  # Element n is the probability that the positive leads add up to n.
    for size, count in zip(*np.unique(np.abs(leads), return_counts=True), strict=True):
        sums = np.zeros(size * count + 1)
        sums[::size] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = signal.convolve(chances, sums)
    smaller = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return float(np.clip(2 * chances[: smaller + 1].sum(), 0, 1))


def open_set(known: Array, strangers: Array, threshold: float) -> dict[str, Any]:
    """Returns the shares of known images and of strangers whose best scores, as given, reach each threshold."""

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
