"""Holding some scenes out, as unlike the rest as the data allows."""

import logging
from collections.abc import Sequence
from itertools import compress

import numpy as np

from edgecaps.data.scenes.scene import Scene

log = logging.getLogger(__name__)

BUDGET = 1.5 * 2**30  # bytes of pixels
HELD_OUT = 0.15
MIN_CLIPS = 7  # for whole ones to be held out
STRETCHES = 20


def split(scenes: list[Scene], given: list[Scene] | None = None) -> tuple[list[Scene], list[Scene]]:
    """Those to train on, and those to validate on: the `given` ones, or else some that are held out."""
    parts = (scenes, given) if given else _held_out(scenes)
    if all(any(len(scene.own_boxes) for scene in part) for part in parts):
        return parts
    log.warning("There is too little to hold any out, so the threshold is chosen on what is trained on.")
    return scenes, scenes


def _held_out(scenes: Sequence[Scene]) -> tuple[list[Scene], list[Scene]]:
    """Runs of whole clips or pictures if there are enough, else of frames. An origin is (clip, frame index)."""
    clips, frames = np.array([scene.origin for scene in scenes]).reshape(-1, 2).T
    if len(np.unique(clips)) >= MIN_CLIPS:
        ranks = np.unique(clips, return_inverse=True)[1]
        groups = ranks * min(STRETCHES, ranks.max() + 1) // (ranks.max() + 1)  # neighbours were often filmed together
    else:
        lengths = {clip: frames[clips == clip].max() + 1 for clip in np.unique(clips)}
        groups = frames * STRETCHES // np.array([lengths[clip] for clip in clips], int)
    is_held = np.floor((groups + 4) * HELD_OUT) > np.floor((groups + 3) * HELD_OUT)  # evenly spread
    return list(compress(scenes, ~is_held)), list(compress(scenes, is_held))
