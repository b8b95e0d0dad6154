"""The time spans during which each line and zone was being counted."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edgecaps_runtime.types import Array

Place = tuple[str, str, str]  # camera, line or zone, direction
Span = tuple[float, float]

_SPANS = "SELECT camera, regions, began, ended FROM coverage JOIN runs ON runs.id = run ORDER BY began"


def spans_of(database: sqlite3.Connection) -> dict[Place, list[Span]]:
    """The spans are sorted by start, and overlap where the same hours were processed twice."""
    spans = defaultdict(list)
    for camera, regions, began, ended in database.execute(_SPANS):
        for name, directions in json.loads(regions).items():
            for direction in directions:
                spans[camera, name, direction].append((began, ended))
    return spans


def shares_covered(spans: Sequence[Span], edges: Sequence[int]) -> Array:
    """Returns, for each interval between the `edges`, the share of it that lies within any of the `spans`."""
    if not spans:
        return np.zeros(len(edges) - 1)
    began, ended = np.array(spans).T
    ended = np.maximum.accumulate(ended)  # Overlaps are cut off, so that no second counts twice.
    began[1:] = np.maximum(began[1:], ended[:-1])
    until_end = np.cumsum(ended - began)
    times = np.column_stack([began, ended]).ravel()
    covered = np.column_stack([until_end - (ended - began), until_end]).ravel()  # seconds, up to each of the times
    return np.asarray(np.diff(np.interp(edges, times, covered)) / np.diff(edges))
