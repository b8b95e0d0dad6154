"""From --detector to a detector."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.detectors.face.detector import FaceDetector
from edgecaps_runtime.detectors.face.yunet import YuNet
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Box


def detector_factory(name: str, model: Path | None = None, boxes: Sequence[Box] = ()) -> Callable[[], Detector]:
    """Each source needs a detector of its own, since detectors remember their scene."""
    if boxes and name != "fixed":
        raise UserError(f"Boxes are for the fixed detector, not for {name}. Add: --detector fixed")
    if name == "fixed":
        if not boxes:
            raise UserError("The fixed detector has no boxes. Give --box X1,Y1,X2,Y2, or `box` in the config.")
        return partial(FixedDetector, boxes)
    if name == "face":
        return partial(FaceDetector, YuNet(model))
    return GlyphDetector if name == "glyphs" else MotionDetector
