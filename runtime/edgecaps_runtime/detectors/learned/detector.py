"""Running a learnt detector on frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.learned.cues import cues_of
from edgecaps_runtime.detectors.learned.model import CHANGED, LARGEST_INPUT, MAPS, NEUTRAL, DetectorInfo, feeds_of
from edgecaps_runtime.detectors.learned.mosaic import Mosaic
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.detectors.learned.windows import Windows, have_context
from edgecaps_runtime.detectors.scores import Threshold
from edgecaps_runtime.detectors.tiles import detect_in_tiles, tiles_of
from edgecaps_runtime.imaging.boxes import areas, centres
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.inference import Session
from edgecaps_runtime.scene.model import Scene
from edgecaps_runtime.types import WEAK_SCORE, Array, BoxTraits, Detections, Size

WEAK_SHARE = 0.6
STILL_SCORE = 0.7  # what something that does not move needs to begin a track: in a new scene, it is often a lamp
SMALL_FRAME = 120_000  # pixels: even a CPU sees it whole
MOSTLY = 0.7  # the share of a frame past which windows save nothing
CPU_PIXELS = 250_000  # in one pass: onnxruntime never gives back the memory of its largest picture
CPU_WIDTH, TILE_OVERLAP = 704, 96
MOSAIC_STEP = 32  # onnxruntime keeps a plan for each shape that it has seen, so there should be few


class LearnedDetector:
    traits = BoxTraits(evidence=0.8, jitters=True, moving_camera=True)
    needs_scene = True

    def __init__(self, session: Session, model: object, sensitivity: float = 0.5) -> None:
        info = DetectorInfo.of(session.metadata, model)
        self._session, self._threshold = session, Threshold(info.threshold, WEAK_SHARE, sensitivity)
        self._windows = Windows()

    def __call__(self, view: View) -> Detections:
        scene = view.observed
        pictures = cues_of(scene)[: len(self._session.inputs)]
        found = self._find(pictures, view)
        return _still_ones_weakened(found, *pictures[:2]) if len(pictures) > 1 and _has_cues(scene) else found

    def _find(self, pictures: Sequence[Array], view: View) -> Detections:
        frame, scene = size_of(view.image), view.observed
        if not self._session.on_gpu and frame.width * frame.height > SMALL_FRAME and _has_cues(scene):
            windows = self._windows(scene.background.change, view.predicted)
            if areas(windows).sum() < MOSTLY * frame.width * frame.height:
                found = self._in_windows(pictures, windows)
                return found[have_context(centres(found.boxes), windows, frame)]
        return self._in_whole(pictures)

    def in_photo(self, image: Array) -> Detections:
        return self._in_whole([image] * len(self._session.inputs))

    def _in_whole(self, pictures: Sequence[Array]) -> Detections:
        width = min(pictures[0].shape[1], CPU_WIDTH)
        tile = LARGEST_INPUT if self._session.on_gpu else Size(width, CPU_PIXELS // width)
        if len(tiles := tiles_of(size_of(pictures[0]), tile, TILE_OVERLAP)) == 1:
            return self._detect(pictures)
        return detect_in_tiles(
            pictures[0], tiles, lambda at: self._detect([whole[at[1] : at[3], at[0] : at[2]] for whole in pictures])
        )

    def _in_windows(self, pictures: Sequence[Array], windows: Array) -> Detections:
        if not len(windows):
            return Detections.of([])
        mosaic = Mosaic(windows)
        below, beside = (-side % MOSAIC_STEP for side in mosaic.shape)
        packed = (mosaic.gather(picture, NEUTRAL) for picture in pictures)
        found = self._in_whole(
            [cv2.copyMakeBorder(p, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(NEUTRAL,) * 3) for p in packed]
        )
        middles = np.tile(np.maximum(centres(found.boxes), 0).astype(int), 2)
        return Detections(found.boxes + mosaic.in_frame(middles) - middles, found.scores)

    def _detect(self, pictures: Sequence[Array]) -> Detections:
        maps = self._session.run(feeds_of(pictures))[MAPS]
        found = decode(maps[0], self._threshold.weak)
        return Detections(found.boxes, self._threshold.scores(found.scores))


def _has_cues(scene: Scene) -> bool:
    return scene.fits and not scene.is_new


def _still_ones_weakened(found: Detections, frame: Array, background: Array) -> Detections:
    scores = found.scores.copy()
    for row in np.flatnonzero(~found.is_weak & (scores < STILL_SCORE)):
        x1, y1, x2, y2 = np.maximum(found.boxes[row], 0).astype(int).tolist()
        if np.abs(frame[y1:y2, x1:x2].astype(int) - background[y1:y2, x1:x2]).max(initial=0) < 2 * CHANGED:
            scores[row] = 0.95 * WEAK_SCORE
    return Detections(found.boxes, scores)
