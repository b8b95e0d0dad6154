"""--detector face finds faces with the pretrained network YuNet."""

from typing import TYPE_CHECKING

from edgecaps.detectors.kind import DetectorKind, DetectorOptions

if TYPE_CHECKING:
    from edgecaps.api.models import Models
    from edgecaps_runtime.detectors import Detector


def build(options: DetectorOptions, models: "Models") -> "Detector":
    from edgecaps_runtime.detectors.face.detector import FaceDetector
    from edgecaps_runtime.detectors.face.yunet import YuNet
    from edgecaps_runtime.detectors.motion.detector import MotionDetector

    return FaceDetector(YuNet(options.detector_model), MotionDetector(options.sensitivity))


DETECTOR = DetectorKind(DetectorOptions, build, takes_model=True)
