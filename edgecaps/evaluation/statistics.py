"""How sure a figure is, whether two models differ, and what a threshold lets in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import signal, stats

from edgecaps_runtime.types import Array

STRANGER_RATES = (0.01, 0.05, 0.1)


def interval(right: Array, counts: Array) -> tuple[float, float]:
    """The 95% interval of a share, from how many are `right` of each group's `counts`.

    It is Wilson's, for the number of independent images that the groups are worth (Korn and Graubard, 1998).
    """
    right, counts = right[counts > 0].astype(float), counts[counts > 0].astype(float)
    if not len(counts):
        return 0.0, 1.0
    share, z = right.sum() / counts.sum(), stats.norm.ppf(0.975)
    worth = _effective_count(right, counts, z)
    centre, reach = share + z * z / (2 * worth), z * np.sqrt(share * (1 - share) / worth + (z / (2 * worth)) ** 2)
    low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + z * z / worth), 0, 1).round(12).tolist()
    return low, high


def _effective_count(right: Array, counts: Array, z: float) -> float:
    """From one for each group, if its images are right or wrong together, to all of them, if errors fall anywhere."""
    total, groups, share = counts.sum(), len(counts), right.sum() / counts.sum()
    typical = (counts * counts).sum() / total  # the size of an image's group
    if groups == 1:
        return 1.0
    spread = ((right - share * counts) ** 2).sum() * groups / (groups - 1)
    # Few errors say little about how errors cluster, so one is added that has its whole group with it.
    design_effect = (spread + typical) / (total * share * (1 - share) + 1)
    return float(np.clip(total / design_effect * (z / stats.t.ppf(0.975, groups - 1)) ** 2, total / typical, total))


def accuracy(is_right: Array, groups: Array) -> dict[str, Any]:
    """Top-1 and its interval, from each image's result and the number of its group."""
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
    """The exact test, on the images that only one of two models gets right. A group's images swap sides together."""
    only_first, only_second = first_right & ~second_right, second_right & ~first_right
    leads = np.bincount(groups, only_first.astype(int) - only_second).astype(int)
    return {
        "only_this_right": int(only_first.sum()),
        "only_other_right": int(only_second.sum()),
        "p_value": _sign_flip_test(leads[leads != 0]),
    }


def _sign_flip_test(leads: Array) -> float:
    """The chance of a total as far from 0, were each lead's sign a coin's toss."""
    chances = np.ones(1)  # of each sum of the positive leads
    for size, count in zip(*np.unique(np.abs(leads), return_counts=True), strict=True):
        sums = np.zeros(size * count + 1)
        sums[::size] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = signal.convolve(chances, sums)
    smaller = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return float(np.clip(2 * chances[: smaller + 1].sum(), 0, 1))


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
