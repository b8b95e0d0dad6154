"""The objects of a background's first frame. They are part of it, so each would leave a ghost behind."""

import numpy as np

from edgecaps_runtime.imaging.boxes import NO_BOXES, intersections, sizes
from edgecaps_runtime.types import Array

NOTICED_WITHIN = 0.25  # A learnt detector may only notice an object once it has moved for this many seconds.
# A place is the first box and this many times its sides around it, since a new background learns the first steps too.
MARGIN = 1.0


class FirstObjects:
    def __init__(self, time: float) -> None:
        self._latest_start = time + NOTICED_WITHIN
        self._gone = set[int]()

    def vacated(self, tracks: Array) -> Array:
        """Returns the places [N, 4] that such objects have just left, and that no other travelling object covers."""
        if not len(tracks) or tracks["began"][0] > self._latest_start:  # The oldest track is the first.
            return NO_BOXES
        ids = tracks["id"]
        has_travelled = tracks["has_travelled"]
        is_first = (tracks["began"] <= self._latest_start) & has_travelled & (ids > 0)
        rows = [row for row in np.flatnonzero(is_first) if ids[row] not in self._gone]
        if not rows:
            return NO_BOXES
        starts = tracks["start"][rows]
        margins = MARGIN * sizes(starts)
        places = starts + np.hstack([-margins, margins])
        is_clear = ~intersections(places, tracks["box"][has_travelled]).any(axis=1)
        self._gone.update(ids[rows][is_clear].tolist())
        return np.asarray(places[is_clear])
