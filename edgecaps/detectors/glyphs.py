"""--detector glyphs finds stationary marks, such as digits, on a plain background."""

from typing import TYPE_CHECKING

from edgecaps.detectors.kind import DetectorKind, DetectorOptions

if TYPE_CHECKING:
    from edgecaps.api.models import Models
    from edgecaps_runtime.detectors import Detector


def build(options: DetectorOptions, models: "Models") -> "Detector":
    from edgecaps_runtime.detectors.glyphs import GlyphDetector

    return GlyphDetector()


DETECTOR = DetectorKind(DetectorOptions, build)
