"""A teacher that runs a YOLO model from an ONNX file."""

from pathlib import Path

from edgecaps.teaching.teacher import Answer
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.yolo.detector import YoloDetector
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.model_file import read_model
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.system.files import content_key
from edgecaps_runtime.types import Array

TILE = 640  # A larger frame is also seen in tiles, because YOLO's small input would lose distant objects.


class YoloTeacher:
    sure = 0.4
    takes_any_size = False

    def __init__(self, path: Path, *, cuda: bool) -> None:
        if not path.is_file():
            raise UserError(f"The teacher {path} does not exist. Give a YOLO's .onnx, or leave --teacher out.")
        session = OnnxRuntimeSession(read_model(path), path, cuda=cuda)
        # Riders are joined later, and only if both of their classes are wanted.
        self._detector = YoloDetector(session, path, classes=(), sensitivity=1.0, tile=TILE, joins_riders=False)
        self.identity = content_key(path)
        self.classes = self._detector.classes

    def __call__(self, image: Array) -> Answer:
        found = self._detector(View(image))
        assert found.class_scores is not None
        return Answer(found.boxes, found.class_scores)
