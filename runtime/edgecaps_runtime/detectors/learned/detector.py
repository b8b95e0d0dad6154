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
WHOLE_BONUS = 0.1  # in NMS, for each doubling of a strong box's area, so that a whole truck suppresses its cab
STILL_SCORE = 0.7  # A still box needs this to start a track, since in a place new to the network it is often a lamp.
# A box under STILL_SCORE with no changed pixel scores at most this, so that a track that has switched from its object
# to a fixed thing, such as a post, soon ends.
FADING_SCORE = 0.2
# A frame of up to SMALL_FRAME pixels, or a pyramid level of up to SMALL_LEVEL pixels, is processed whole even on a CPU.
SMALL_FRAME, SMALL_LEVEL = 120_000, 20_000
MAX_WINDOW_SHARE = 0.7  # Windows that cover this share of a level save no time, so the level is processed whole.
SAME_IOU = 0.4  # A box that a track or a coarser level expects gets no window if it matches one that is already found.
# A changed region that is longer than this many pixels gets no window. It is left to the coarser levels, whose boxes
# give windows to any small objects in it.
MAX_CHANGE = 1.5 * MAX_LEVEL_SIDE
LEVEL_GAP, WINDOW_GAP = 12, 4  # pixels between a mosaic's parts. Levels need more, as objects reach to their edges.
# The finest level sweeps a tile in this many searches. The next has a quarter of the tiles, and four times the wait.
SWEEP_EVERY = 4


class LearnedDetector:
    traits = BoxTraits(evidence=0.8, jitters=True, moving_camera=True)
    needs_background = True

    def __init__(self, session: Session, model: object, sensitivity: float = 0.5) -> None:
        info = DetectorInfo.of(session.metadata, model)
        self._session = session
        self._has_pyramid = info.pyramid
        threshold = Threshold(info.threshold, WEAK_SHARE, sensitivity)
        self._network = Network(session, threshold)
        self._on_gpu = WholeFrames(session, threshold, has_pyramid=info.pyramid) if PEAKS in session.outputs else None
        self._windows: dict[int, Windows] = {}

    def __call__(self, view: View) -> Detections:
        model = view.observed
        cues = cues_of(model)[: len(self._session.inputs)]
        has_background = model.fits and not model.is_new
        if self._on_gpu:
            found = _ranked(self._on_gpu.in_video(model))
        elif has_background and math.prod(size_of(view.image)) > SMALL_FRAME:
            found = self._find(cues, _unusual_change(model.background), view.predicted)
        else:
            found = self._find(cues, None, view.predicted)
        return _still_ones_weakened(found, model.background.change) if has_background and len(cues) > 1 else found

    def in_photo(self, image: Array) -> Detections:
        if self._on_gpu:
            return _ranked(self._on_gpu.in_photo(image))
        return self._find([image] * len(self._session.inputs), None, NO_BOXES)

    def _find(self, cues: Cues, change: Array | None, predicted: Array) -> Detections:
        """Returns the detections from all pyramid levels. If `change` is None, every level is processed whole."""
        levels: list[Cues] = list(zip(*map(pyramid_of, cues), strict=True)) if self._has_pyramid else [cues]
        limit = SMALL_FRAME if change is None else SMALL_LEVEL
        large_levels = sum(math.prod(size_of(level[0])) > limit for level in levels)
        changes = [] if change is None else pyramid_of(change)
        # A box that is too small for its level is `seen` but not `found`. It only gets a window in a finer level.
        if large_levels < len(levels):
            seen, found = self._in_levels(levels, large_levels)
        else:
            seen = found = Detections.of([])
        for level in reversed(range(large_levels)):
            scale = 2**level
            if changes:
                known = found.boxes[~found.is_weak] / scale
                expected = np.vstack([predicted, seen.boxes]) / scale
                windows = self._windows_of(level, changes[level], expected, known)
            else:
                windows = _whole(levels[level][0])
            seen = self._in_windows(levels[level], windows)
            own = seen[self._belong(seen.boxes, level)]
            if changes:
                self._windows[level].note_objects(own.boxes)
            seen = Detections(seen.boxes * scale, seen.scores)
            found = Detections.joined([found, Detections(own.boxes * scale, own.scores)])
        return _ranked(found)

    def _in_levels(self, levels: Sequence[Cues], first: int) -> tuple[Detections, Detections]:
        """Returns all boxes of the whole levels from `first` on, and those that belong there, in the frame's pixels."""
        seen, parts = self._network.in_parts(levels[first:], LEVEL_GAP)
        is_own = np.where(first + parts > 0, belong(seen.boxes, 1, OVERLAP), self._belong(seen.boxes, 0))
        seen = Detections(seen.boxes * 2 ** (first + parts[:, None]), seen.scores)
        return seen, seen[is_own]

    def _windows_of(self, level: int, change: Array, expected: Array, known: Array) -> Array:
        is_known = (ious(expected, known) > SAME_IOU).any(axis=1)
        expected = expected[self._belong(expected, level) & ~is_known]
        search = self._windows.setdefault(level, Windows(SWEEP_EVERY * 4**level))
        windows = search(change, expected, known, MAX_CHANGE if self._has_pyramid else math.inf)
        return windows if areas(windows).sum() < MAX_WINDOW_SHARE * change.size else _whole(change)

    def _in_windows(self, cues: Cues, windows: Array) -> Detections:
        if not len(windows):
            return Detections.of([])
        seen, parts = self._network.in_parts([cut(cues, window) for window in windows.tolist()], WINDOW_GAP)
        seen = Detections(seen.boxes + np.tile(windows[parts, :2], 2), seen.scores)
        return seen[have_context(centres(seen.boxes), windows[parts], size_of(cues[0]))]

    def _belong(self, boxes: Array, level: int) -> Array:
        return belong(boxes, level if self._has_pyramid else None, OVERLAP)


def _whole(picture: Array) -> Array:
    return np.array([[0, 0, *size_of(picture)]])


def _ranked(found: Detections) -> Detections:
    """Keeps only the best box of each object that several levels have detected."""
    bonuses = WHOLE_BONUS * np.log2(areas(found.boxes)) * ~found.is_weak
    return without_parts(found[np.argsort(-found.scores - bonuses)])


def _unusual_change(background: Background) -> Array:
    """Zeroes the change within a pixel's spread, or leaves and sharp edges would get windows in every frame."""
    return np.asarray(background.change & cv2.compare(background.change, background.spread, cv2.CMP_GT))


def _still_ones_weakened(found: Detections, change: Array) -> Detections:
    scores = found.scores.copy()
    for row in np.flatnonzero(scores < STILL_SCORE):
        x1, y1, x2, y2 = np.maximum(found.boxes[row], 0).astype(int).tolist()
        most = change[y1:y2, x1:x2].max(initial=0)
        if most < 2 * CHANGED:
            scores[row] = min(scores[row], FADING_SCORE if most < CHANGED else 0.95 * WEAK_SCORE)
    return Detections(found.boxes, scores)
