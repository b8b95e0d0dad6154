"""Recognition of the blobs that are only the shadow of another blob."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.detectors.motion.blobs import Blobs
from edgecaps_runtime.kernels import kernel
from edgecaps_runtime.types import Array


class Shadows(NamedTuple):
    # A blob that has `is_shade` set is a shadow if it lies near a blob that could cast the shadow. Any blob that is
    # neither shade nor a ghost could cast a shadow. Near means within `reach` times the casting blob's height, or
    # within `min_reach` pixels.
    reach: float = 0.35
    min_reach: float = 3.0


@kernel
def find_shadows(blobs: Blobs, rules: Shadows) -> Array:
    """Returns a mask of the `blobs` [N] that are the shadow of another blob."""
    is_shadow = np.zeros(len(blobs), np.bool_)
    for row in range(len(blobs)):
        own = blobs[row].box
        for other in blobs[: len(blobs) * blobs[row].is_shade]:
            gap = max(own[0] - other.box[2], other.box[0] - own[2], own[1] - other.box[3], other.box[1] - own[3])
            reach = max(rules.reach * (other.box[3] - other.box[1]), rules.min_reach)
            is_shadow[row] |= gap <= reach and not other.is_shade and not other.is_ghost
    return is_shadow
