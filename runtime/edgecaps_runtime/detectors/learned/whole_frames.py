"""GPU inference for a learnt detector. Each frame is copied to the GPU once, and only its peaks are copied back."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.detectors.learned.cues import cues_of
from edgecaps_runtime.detectors.learned.model import GPU_LEVELS, INPUTS, MAX_INPUT, MIN_INPUT, NEUTRAL, PEAKS
from edgecaps_runtime.detectors.learned.peaks import decode_peaks
from edgecaps_runtime.detectors.learned.pyramid import OVERLAP, belong, halved, level_count
from edgecaps_runtime.detectors.scores import Threshold
from edgecaps_runtime.detectors.tiles import detect_in_tiles, smallest_tiles
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.inference import Held, Session
from edgecaps_runtime.types import Array, Detections, Size

TILE_OVERLAP = 96
# The background changes slowly, so it is uploaded again only after this share of its age, or this many seconds at most.
BACKGROUND_SHARE, BACKGROUND_SECONDS = 0.1, 1.0


class _Uploaded(NamedTuple):
    picture: Array
    tiles: dict[tuple[int, ...], Held]  # several if the picture is too large for the network
    half: "_Uploaded | None"  # the next level of a picture in several tiles


class WholeFrames:
    def __init__(self, session: Session, threshold: Threshold, *, has_pyramid: bool) -> None:
        self._session = session
        self._threshold = threshold
        self._has_pyramid = has_pyramid
        self._uploaded: list[_Uploaded] = []
        self._background_time = -math.inf

    def in_video(self, model: BackgroundModel) -> Detections:
        """A frame stays on the GPU for as long as it may be needed as the earlier frame."""
        cues = cues_of(model)[: len(self._session.inputs)]
        kept = [*cues, *model.recent_images] if len(cues) > 1 else cues
        age = model.time - model.background.began
        if model.time - self._background_time > min(BACKGROUND_SHARE * age, BACKGROUND_SECONDS):
            kept = [picture for picture in kept if picture is not model.background.image]
            self._background_time = model.time
        self._keep_only(kept)
        return self._find([self._on_gpu(picture) for picture in cues])

    def in_photo(self, image: Array) -> Detections:
        self._keep_only([])
        return self._find([self._on_gpu(image) for _ in self._session.inputs])

    def _find(self, cues: Sequence[_Uploaded], first_level: int = 0) -> Detections:
        """Returns the detections whose size belongs to the level that found them, in the frame's pixels."""
        picture, tiles, half = cues[0]
        levels = min(level_count(size_of(picture)), GPU_LEVELS) if self._has_pyramid and not half else 1

        def in_tile(tile: Sequence[int]) -> Detections:
            feeds = {name: cue.tiles[tuple(tile)] for name, cue in zip(INPUTS, cues, strict=False)}
            _, height, width, _ = tiles[tuple(tile)].shape
            parts = decode_peaks(self._session.run(feeds)[PEAKS], Size(width, height), levels, self._threshold.weak)
            return Detections.joined([self._own(seen, first_level, level) for level, seen in enumerate(parts)])

        found = detect_in_tiles(picture, list(tiles), in_tile) if len(tiles) > 1 else in_tile(next(iter(tiles)))
        found = Detections(found.boxes * 2**first_level, found.scores)
        halves = [cue.half for cue in cues if cue.half]
        return Detections.joined([found, self._find(halves, first_level + 1)]) if halves else found

    def _own(self, seen: Detections, first_level: int, level: int) -> Detections:
        own = seen[belong(seen.boxes, first_level + level if self._has_pyramid else None, OVERLAP)]
        return Detections(own.boxes * 2**level, self._threshold.scores(own.scores))

    def _on_gpu(self, picture: Array) -> _Uploaded:
        for uploaded in self._uploaded:
            if uploaded.picture is picture:
                return uploaded
        self._uploaded.append(self._upload(picture))
        return self._uploaded[-1]

    def _upload(self, picture: Array) -> _Uploaded:
        tiles: dict[tuple[int, ...], Held] = {
            (x1, y1, x2, y2): self._session.hold(_padded(picture[y1:y2, x1:x2])[None])
            for x1, y1, x2, y2 in smallest_tiles(size_of(picture), MAX_INPUT, TILE_OVERLAP)
        }
        has_half = len(tiles) > 1 and self._has_pyramid and level_count(size_of(picture)) > 1
        return _Uploaded(picture, tiles, self._upload(halved(picture)) if has_half else None)

    def _keep_only(self, pictures: Sequence[Array]) -> None:
        before = self._uploaded
        self._uploaded = []
        for uploaded in before:
            if any(uploaded.picture is picture for picture in pictures):
                self._uploaded.append(uploaded)
            else:
                self._release(uploaded)

    def _release(self, uploaded: _Uploaded) -> None:
        for held in uploaded.tiles.values():
            self._session.release(held)
        if uploaded.half:
            self._release(uploaded.half)


def _padded(picture: Array) -> Array:
    below, right = np.subtract(MIN_INPUT, picture.shape[:2]).clip(0).tolist()
    if not (below or right):
        return picture
    return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=[NEUTRAL] * 3)
