"""Association of detections with tracks. The cost is a distance, since a tiny box seldom overlaps its prediction."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecaps_runtime.kernels import Matrix, Vector, kernel
from edgecaps_runtime.tracking.state import Tracks
from edgecaps_runtime.types import WEAK_SCORE, Array


class Costs(NamedTuple):
    gate: float = 14.0  # the largest squared Mahalanobis distance, over position and size
    size_deviation: float = 0.25  # of the logarithm of a box's width or height. A blob's has twice the variance.
    max_step: float = 3.0  # sizes, however uncertain the track is
    # Large objects move fewer sizes a frame than tiny ones do, so a step is also at most this many pixels and one size,
    # or two sizes while the velocity is unknown.
    max_pixels: float = 32.0
    overlap_reward: float = 100.0  # The IoU bonus prevents a chain of ID swaps along a row of people.
    # A weak box needs this IoU, as does any box of a followed, tentative track. Else tracks hop from object to object.
    min_iou: float = 0.4
    tentative: float = 15.0  # Without this cost, a glimpse beside an object takes its box, and the object a new ID.
    unmatched: float = 45.0


def match(tracks: Array, boxes: Array, scores: Array, noise: float, are_blobs: bool, costs: Costs) -> Array:
    """Returns the assignment with the lowest cost: for each track, its row of `boxes`, or -1."""
    matches = np.full(len(tracks), -1)
    if len(tracks) and len(boxes):
        matrix = cost_matrix(tracks, boxes, scores, WEAK_SCORE, noise, are_blobs, costs)
        rows, columns = linear_sum_assignment(matrix)
        matches[rows] = np.where(matrix[rows, columns] < costs.unmatched, columns, -1)
    return matches


@kernel
def cost_matrix(
    tracks: Tracks, boxes: Matrix, scores: Vector, weak: float, noise: float, are_blobs: bool, costs: Costs
) -> Array:
    """Returns the cost [T, D] of matching each track with each box. `noise` is the measurement noise, in sizes."""
    matrix = np.full((len(tracks), len(boxes)), costs.unmatched)
    size_variance = (2 if are_blobs else 1) * costs.size_deviation**2
    for row in range(len(tracks)):
        track = tracks[row]
        left, top, right, bottom = track.box[0], track.box[1], track.box[2], track.box[3]
        width, height = right - left, bottom - top
        measured = (noise * track.size) ** 2
        variance = track.position_variance + measured
        reach = min(costs.max_step * track.size, (1 if track.hits > 1 else 2) * track.size + costs.max_pixels)
        track_penalty = 2 * math.log(variance / measured)
        if not track.id:
            track_penalty += costs.tentative
        must_overlap = track.is_followed and not (track.id or are_blobs)
        for column in range(len(boxes)):
            x1, y1, x2, y2 = boxes[column, 0], boxes[column, 1], boxes[column, 2], boxes[column, 3]
            # A box that grows or shrinks on one side moves its centre, though the object has not moved.
            across = max(abs(x1 + x2 - left - right) - abs(x2 - x1 - width), 0) / 2
            down = max(abs(y1 + y2 - top - bottom) - abs(y2 - y1 - height), 0) / 2
            if across**2 + down**2 > reach**2 or not scores[column]:
                continue
            common = max(min(x2, right) - max(x1, left), 0) * max(min(y2, bottom) - max(y1, top), 0)
            iou = common / (width * height + (x2 - x1) * (y2 - y1) - common)
            resizing = math.log((x2 - x1 + 2) / (width + 2)) ** 2 + math.log((y2 - y1 + 2) / (height + 2)) ** 2
            deviation = (across**2 + down**2) / variance + resizing / size_variance
            is_close = iou >= costs.min_iou and (track.id or track.has_travelled or not are_blobs)
            if deviation > costs.gate or ((scores[column] < weak or must_overlap) and not is_close):
                continue
            reward = costs.overlap_reward * iou if track.id and track.hits > 1 and not are_blobs else 0.0
            if deviation + track_penalty < costs.unmatched:
                matrix[row, column] = deviation + track_penalty - reward
    return matrix
