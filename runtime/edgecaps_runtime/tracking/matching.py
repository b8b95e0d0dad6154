"""Which detection continues which track. Tiny boxes seldom overlap their last position, so distance decides."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecaps_runtime.imaging.boxes import centres, ious, sizes
from edgecaps_runtime.tracking.track import Track
from edgecaps_runtime.types import Detections

GATE = 14.0  # of the squared deviations of place and size together
SIZE_DEVIATION = 0.4  # of the logarithm of a side
OVERLAP_REWARD = 100.0  # for a whole overlap, where boxes are of single objects
LONGEST_STEP = 3.0  # sizes from the predicted place, however uncertain that is
WEAK_PENALTY, TENTATIVE_PENALTY, NO_MATCH = 3.0, 15.0, 45.0


def match(tracks: Sequence[Track], detections: Detections, *, blobs: bool) -> dict[int, int]:
    """The cheapest assignment, as positions in `detections` by positions in `tracks`."""
    if not tracks or not len(detections):
        return {}
    states = [(f.x, f.y, f.width, f.height, f.size, f.variance, f.noise, t.id) for t in tracks for f in [t.filter]]
    x, y, width, height, size, variance, noise, ids = np.array(states).T[..., None]
    (found_x, found_y), (found_width, found_height) = centres(detections.boxes).T, sizes(detections.boxes).T
    # A box that grows or shrinks on one side moves its centre, though the object has not moved.
    across = np.maximum(np.abs(found_x - x) - np.abs(found_width - width) / 2, 0)
    down = np.maximum(np.abs(found_y - y) - np.abs(found_height - height) / 2, 0)
    distance = across**2 + down**2
    resizing = (np.log(found_width + 2) - np.log(width + 2)) ** 2 + (np.log(found_height + 2) - np.log(height + 2)) ** 2
    deviation = distance / variance + resizing / SIZE_DEVIATION**2
    is_tentative, is_weak = ids == 0, detections.is_weak
    handicap = 2 * np.log(variance / noise) + TENTATIVE_PENALTY * is_tentative  # so a sure track has the first pick
    cost = deviation + handicap + WEAK_PENALTY * is_weak
    cost[(deviation > GATE) | (distance > (LONGEST_STEP * size) ** 2) | (is_tentative & is_weak)] = NO_MATCH
    if not blobs:
        # Or to leave none unmatched, a row of people would each be handed the next one's track.
        overlap = ious(np.array([track.box for track in tracks]), detections.boxes)
        overlap[[not track.id or track.hits == 1 for track in tracks]] = 0  # their speed is not known yet
        cost -= np.where(cost < NO_MATCH, OVERLAP_REWARD * overlap, 0)
    rows, columns = linear_sum_assignment(np.minimum(cost, NO_MATCH))
    is_match = cost[rows, columns] < NO_MATCH
    return dict(zip(rows[is_match].tolist(), columns[is_match].tolist(), strict=True))
