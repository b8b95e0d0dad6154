"""The YOLO detector, which runs a model on a whole frame and optionally on its tiles."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.riders import Riders
from edgecaps_runtime.detectors.scores import Threshold
from edgecaps_runtime.detectors.tiles import detect_in_tiles, suppressed, tiles_of
from edgecaps_runtime.detectors.yolo.classes import class_names, class_numbers
from edgecaps_runtime.detectors.yolo.layouts import identify, input_size
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.inference import Session
from edgecaps_runtime.inference.batches import run_in_batches
from edgecaps_runtime.types import Array, BoxTraits, Detections, Size

CONFIDENCE, WEAK_SHARE = 0.4, 0.2
PADDING = 114  # All the YOLO families are trained with letterbox padding of this grey level.
TILE_OVERLAP = 0.2  # of a tile's side
MAX_TILES = 400
MAX_CANDIDATES = 3000  # boxes from one picture that go into NMS


class YoloDetector:
    traits = BoxTraits(evidence=1.0, jitters=True, moving_camera=True)
    needs_background = False

    def __init__(
        self,
        session: Session,
        model: object,
        classes: Sequence[str],
        sensitivity: float,
        tile: int | None,
        *,
        joins_riders: bool = True,
    ) -> None:
        self._session = session
        self._tile = tile
        self._threshold = Threshold(CONFIDENCE, WEAK_SHARE, sensitivity)
        self._size = input_size(session.inputs, session.metadata, model)
        blank = self._run(np.zeros((self._size.height, self._size.width, 3), np.uint8), is_raw=False)
        self._layout = identify(blank, self._size, session.metadata, model)
        names = class_names(session.metadata, self._layout.classes)
        self._wanted = class_numbers(classes, names, model)
        self.classes = [names[number] for number in self._wanted]  # the columns of the detections' `class_scores`
        self._riders = Riders(self.classes) if joins_riders else None

    def __call__(self, view: View) -> Detections:
        image = view.image
        frame = size_of(image)
        if self._tile is None or max(frame) <= self._tile:
            return self._detect(image)
        tiles = tiles_of(frame, Size(self._tile, self._tile), round(TILE_OVERLAP * self._tile))
        if len(tiles) > MAX_TILES:
            raise UserError(f"{frame} in tiles of {self._tile} is past the limit of {MAX_TILES}. Raise --tile-size.")
        # The whole frame is also processed, to find the objects that are larger than the tiles' overlap.
        tiles.insert(0, (0, 0, *frame))
        return detect_in_tiles(image, tiles, lambda tile: self._detect(image[tile[1] : tile[3], tile[0] : tile[2]]))

    def _detect(self, image: Array) -> Detections:
        width, height = size_of(image)
        size = self._size
        scale = min(size.width / width, size.height / height)
        fitted = Size(max(round(width * scale), 1), max(round(height * scale), 1))
        picture = np.full((size.height, size.width, 3), PADDING, np.uint8)
        # Bilinear shrinking skips pixels, and a tiny object has none to spare.
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        picture[: fitted.height, : fitted.width] = cv2.resize(image, fitted, interpolation=interpolation)
        output, *_ = self._run(picture, is_raw=self._layout.takes_raw_bgr).values()
        boxes, scores = self._layout.decode(output[0].astype(np.float32))
        scores = scores[:, self._wanted]
        best = scores.max(axis=1)
        kept = np.flatnonzero((best > self._threshold.weak) & np.isfinite(boxes).all(axis=1))
        kept = kept[np.argsort(-best[kept])[:MAX_CANDIDATES]]
        corners = boxes[kept].astype(float) / scale
        found = Detections(corners, self._threshold.scores(best[kept]), class_scores=scores[kept])
        return suppressed(self._riders(found) if self._riders else found)

    def _run(self, picture: Array, *, is_raw: bool) -> dict[str, Array]:
        ((name, spec),) = self._session.inputs.items()
        planes = cv2.dnn.blobFromImage(picture, 1 if is_raw else 1 / 255, swapRB=not is_raw)
        return run_in_batches(self._session, {name: planes.astype(spec.dtype, copy=False)})
