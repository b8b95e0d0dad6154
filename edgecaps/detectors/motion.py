"""--detector motion finds what differs from a fixed camera's background."""

from typing import TYPE_CHECKING

from edgecaps.detectors.kind import DetectorKind, DetectorOptions

if TYPE_CHECKING:
    from edgecaps.api.models import Models
    from edgecaps_runtime.detectors import Detector


def build(options: DetectorOptions, models: "Models") -> "Detector":
    from edgecaps_runtime.detectors.motion.detector import MotionDetector

    return MotionDetector(options.sensitivity)


DETECTOR = DetectorKind(DetectorOptions, build)
