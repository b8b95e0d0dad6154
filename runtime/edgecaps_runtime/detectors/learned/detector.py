"""The learnt detector, which processes each frame from the coarsest level of the image pyramid to the finest."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.background.estimate import Background
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.learned.cues import cues_of
from edgecaps_runtime.detectors.learned.model import CHANGED, PEAKS, DetectorInfo
from edgecaps_runtime.detectors.learned.network import Cues, Network, cut
from edgecaps_runtime.detectors.learned.peaks import without_parts
from edgecaps_runtime.detectors.learned.pyramid import MAX_LEVEL_SIDE, OVERLAP, belong, pyramid_of
from edgecaps_runtime.detectors.learned.whole_frames import WholeFrames
from edgecaps_runtime.detectors.learned.windows import Windows, have_context
from edgecaps_runtime.detectors.scores import Threshold
from edgecaps_runtime.imaging.boxes import NO_BOXES, areas, centres, ious
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.inference import Session
from edgecaps_runtime.types import WEAK_SCORE, Array, BoxTraits, Detections

WEAK_SHARE = 0.6
# Each doubling of a strong box's area adds this to its rank in NMS, so that the box of a whole truck suppresses the box
# of its cab.
WHOLE_BONUS = 0.1
# A detection that does not move needs this score to start a track, because in a place that the network was not trained
# on, such a detection is often a lamp.
STILL_SCORE = 0.7
# If a box scores under STILL_SCORE and none of its pixels has changed, its score is capped at this. A track that has
# switched from its object to a fixed thing, such as a post, then soon ends.
FADING_SCORE = 0.2
# A frame of up to SMALL_FRAME pixels, or a pyramid level of up to SMALL_LEVEL pixels, is processed whole even on a CPU.
SMALL_FRAME, SMALL_LEVEL = 120_000, 20_000
# A level is processed whole if its windows cover this share of it, because processing only the windows would then save
# no time.
MAX_WINDOW_SHARE = 0.7
# An object is "expected" where a track's prediction or a coarser level has a box. An expected object needs no window if
# its IoU with an object that is already found is above this.
SAME_IOU = 0.4
# A changed region that is longer than this many pixels gets no window, and is left to the coarser levels. Their
# detections then give windows to any small objects in the region.
MAX_CHANGE = 1.5 * MAX_LEVEL_SIDE
# These are the gaps in pixels between the parts of a mosaic. Whole levels need a wider gap than windows do, because
# objects reach to a level's edges.
LEVEL_GAP, WINDOW_GAP = 12, 4
# The sweep of the finest level processes one tile in this many frames. Each coarser level has a quarter as many tiles,
# so its sweep waits four times as long between tiles.
SWEEP_EVERY = 4


class LearnedDetector:
    traits = BoxTraits(evidence=0.8, jitters=True, moving_camera=True)
    needs_background = True

    def __init__(self, session: Session, model: object, sensitivity: float = 0.5) -> None:
        info = DetectorInfo.of(session.metadata, model)
        self._session, self._has_pyramid = session, info.pyramid
        threshold = Threshold(info.threshold, WEAK_SHARE, sensitivity)
        self._network = Network(session, threshold)
        self._on_gpu = WholeFrames(session, threshold, has_pyramid=info.pyramid) if PEAKS in session.outputs else None
        self._windows: dict[int, Windows] = {}

    def __call__(self, view: View) -> Detections:
        background_model = view.observed
        cues, has_cues = (
            cues_of(background_model)[: len(self._session.inputs)],
            background_model.fits and not background_model.is_new,
        )
        if self._on_gpu:
            found = _ranked(self._on_gpu.in_video(background_model))
        else:
            in_windows = has_cues and math.prod(size_of(view.image)) > SMALL_FRAME
            found = self._find(
                cues, _unusual_change(background_model.background) if in_windows else None, view.predicted
            )
        return _still_ones_weakened(found, background_model.background.change) if has_cues and len(cues) > 1 else found

    def in_photo(self, image: Array) -> Detections:
        if self._on_gpu:
            return _ranked(self._on_gpu.in_photo(image))
        return self._find([image] * len(self._session.inputs), None, NO_BOXES)

    def _find(self, cues: Cues, change: Array | None, predicted: Array) -> Detections:
        """Returns the detections from all pyramid levels. If `change` is None, every level is processed whole."""
        levels: list[Cues] = list(zip(*map(pyramid_of, cues), strict=True)) if self._has_pyramid else [cues]
        limit = SMALL_FRAME if change is None else SMALL_LEVEL
        large = sum(math.prod(size_of(level[0])) > limit for level in levels)
        changes = [] if change is None else pyramid_of(change)
        # A box that is too small for the level that detected it is not reported. It only gets a window in a finer
        # level.
        seen, found = self._in_levels(levels, large) if large < len(levels) else (Detections.of([]), Detections.of([]))
        for level in reversed(range(large)):
            scale, frame = 2**level, size_of(levels[level][0])
            windows = np.array([[0, 0, *frame]])
            if changes:
                known, expected = found.boxes[~found.is_weak] / scale, np.vstack([predicted, seen.boxes]) / scale
                windows = self._windows_of(level, changes[level], expected, known)
            seen = self._in_windows(levels[level], windows)
            own = seen[self._belong(seen.boxes, level)]
            seen = Detections(seen.boxes * scale, seen.scores)
            found = Detections.joined([found, Detections(own.boxes * scale, own.scores)])
        return _ranked(found)

    def _in_levels(self, levels: Sequence[Cues], first: int) -> tuple[Detections, Detections]:
        """Runs the network on the whole of level `first`, and of every coarser level.

        Returns two sets of detections. The first holds all of them, and the second only those that belong to the level
        that detected them. Both sets are in the frame's pixels.
        """
        seen, parts = self._network.in_parts(levels[first:], LEVEL_GAP)
        is_own = np.where(first + parts > 0, belong(seen.boxes, 1, OVERLAP), self._belong(seen.boxes, 0))
        seen = Detections(seen.boxes * 2 ** (first + parts[:, None]), seen.scores)
        return seen, seen[is_own]

    def _windows_of(self, level: int, change: Array, expected: Array, known: Array) -> Array:
        expected = expected[self._belong(expected, level) & ~(ious(expected, known) > SAME_IOU).any(axis=1)]
        search = self._windows.setdefault(level, Windows(SWEEP_EVERY * 4**level))
        windows = search(change, expected, known, MAX_CHANGE if self._has_pyramid else math.inf)
        return (
            windows if areas(windows).sum() < MAX_WINDOW_SHARE * change.size else np.array([[0, 0, *size_of(change)]])
        )

    def _in_windows(self, cues: Cues, windows: Array) -> Detections:
        if not len(windows):
            return Detections.of([])
        seen, parts = self._network.in_parts([cut(cues, window) for window in windows.tolist()], WINDOW_GAP)
        seen = Detections(seen.boxes + np.tile(windows[parts, :2], 2), seen.scores)
        return seen[have_context(centres(seen.boxes), windows[parts], size_of(cues[0]))]

    def _belong(self, boxes: Array, level: int) -> Array:
        return belong(boxes, level if self._has_pyramid else None, OVERLAP)


def _ranked(found: Detections) -> Detections:
    """Keeps only the best box of each object that several levels have detected."""
    return without_parts(found[np.argsort(-found.scores - WHOLE_BONUS * np.log2(areas(found.boxes)) * ~found.is_weak)])


def _unusual_change(background: Background) -> Array:
    """Returns the difference image, with 0 wherever the change is within the pixel's usual spread.

    Leaves and sharp edges change all the time, and would otherwise get windows in every frame.
    """
    return np.asarray(background.change & cv2.compare(background.change, background.spread, cv2.CMP_GT))


def _still_ones_weakened(found: Detections, change: Array) -> Detections:
    scores = found.scores.copy()
    for row in np.flatnonzero(scores < STILL_SCORE):
        x1, y1, x2, y2 = np.maximum(found.boxes[row], 0).astype(int).tolist()
        if (most := change[y1:y2, x1:x2].max(initial=0)) < 2 * CHANGED:
            scores[row] = min(scores[row], FADING_SCORE if most < CHANGED else 0.95 * WEAK_SCORE)
    return Detections(found.boxes, scores)
