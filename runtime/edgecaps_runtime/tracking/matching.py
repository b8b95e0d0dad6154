"""Association of detections with tracks.

The cost is based on distance, because a tiny object's box seldom overlaps its box from the previous frame.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecaps_runtime.kernels import Matrix, Vector, kernel
from edgecaps_runtime.tracking.table import Tracks
from edgecaps_runtime.types import WEAK_SCORE, Array, Detections


class Costs(NamedTuple):
    # A match is rejected if its squared Mahalanobis distance, over position and size, is above this.
    gate: float = 14.0
    size_deviation: float = 0.35  # This is the standard deviation of the logarithm of a box's width or height.
    # However large a track's variance is, its detection must lie within `max_step` sizes of its predicted position.
    # Large objects move fewer sizes a frame than tiny objects do. So the detection must also lie within `max_pixels`
    # plus one size, or within `max_pixels` plus two sizes if the track has had only one hit.
    max_step: float = 3.0
    max_pixels: float = 32.0
    # The cost falls by this times the IoU. The IoU bonus prevents a chain of ID swaps along a row of people.
    overlap_reward: float = 100.0
    weak: float = 3.0  # This is added to the cost of a weak detection.
    tentative: float = 15.0  # This is added to the costs of a tentative track, so that confirmed tracks take priority.
    unmatched: float = 45.0


def match(tracks: Array, detections: Detections, noise: float, trusts_overlap: bool, costs: Costs) -> Array:
    """Returns the assignment with the lowest cost: for each track, its row of `detections`, or -1."""
    matches = np.full(len(tracks), -1)
    if len(tracks) and len(detections):
        matrix = cost_matrix(tracks, detections.boxes, detections.scores, WEAK_SCORE, noise, trusts_overlap, costs)
        rows, columns = linear_sum_assignment(matrix)
        matches[rows] = np.where(matrix[rows, columns] < costs.unmatched, columns, -1)
    return matches


@kernel
def cost_matrix(
    tracks: Tracks, boxes: Matrix, scores: Vector, weak: float, noise: float, trusts_overlap: bool, costs: Costs
) -> Array:
    """Returns the cost [T, D] of matching each of the tracks [T] with each detection.

    The detections have `boxes` [D, 4] and `scores` [D]. `noise` is the measurement noise, in sizes.
    """
    matrix = np.full((len(tracks), len(boxes)), costs.unmatched)
    for row in range(len(tracks)):
        track = tracks[row]
        left, top, right, bottom = track.box[0], track.box[1], track.box[2], track.box[3]
        width, height, measured = right - left, bottom - top, (noise * track.size) ** 2
        variance = track.position_variance + measured
        reach = min(costs.max_step * track.size, (1 if track.hits > 1 else 2) * track.size + costs.max_pixels)
        track_penalty = 2 * math.log(variance / measured) + (0 if track.id else costs.tentative)
        for column in range(len(boxes)):
            x1, y1, x2, y2 = boxes[column, 0], boxes[column, 1], boxes[column, 2], boxes[column, 3]
            # A box that grows or shrinks on one side moves its centre, though the object has not moved. So the part of
            # the shift that resizing explains is subtracted.
            across = max(abs(x1 + x2 - left - right) - abs(x2 - x1 - width), 0) / 2
            down = max(abs(y1 + y2 - top - bottom) - abs(y2 - y1 - height), 0) / 2
            is_weak = scores[column] < weak
            if across**2 + down**2 > reach**2 or (is_weak and not track.id):
                continue
            resizing = math.log((x2 - x1 + 2) / (width + 2)) ** 2 + math.log((y2 - y1 + 2) / (height + 2)) ** 2
            deviation = (across**2 + down**2) / variance + resizing / costs.size_deviation**2
            cost = deviation + track_penalty + is_weak * costs.weak
            if deviation > costs.gate or cost >= costs.unmatched:
                continue
            # A track's velocity is unknown until its second hit, so the IoU with its predicted box is not used before
            # then.
            if trusts_overlap and track.id and track.hits > 1:
                common = max(min(x2, right) - max(x1, left), 0) * max(min(y2, bottom) - max(y1, top), 0)
                cost -= costs.overlap_reward * common / (width * height + (x2 - x1) * (y2 - y1) - common)
            matrix[row, column] = cost
    return matrix
