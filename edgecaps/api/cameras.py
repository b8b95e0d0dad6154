"""From options to a pipeline's cameras."""

import logging
import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from edgecaps.config.live import CameraTable
from edgecaps_runtime.analytics.zones import Zone
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.detectors.face.detector import FaceDetector
from edgecaps_runtime.detectors.face.yunet import YuNet
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.system.addresses import redact
from edgecaps_runtime.tracking.labels import LabelPolicy

log = logging.getLogger(__name__)


def build_pipeline(cameras: Sequence[CameraTable], recognizer: Recognizer | None) -> Pipeline:
    return Pipeline([_setup(options, recognizer) for options in cameras], recognizer)


def build_detector(options: CameraTable) -> Detector:
    if options.box and options.detector != "fixed":
        raise UserError(f"Boxes are for the fixed detector, not for {options.detector}. Add: --detector fixed")
    if options.detector == "fixed":
        if not options.box:
            raise UserError("The fixed detector has no boxes. Give --box X1,Y1,X2,Y2, or `box` in the config.")
        return FixedDetector(options.box)
    if options.detector == "face":
        return FaceDetector(YuNet(options.detector_model), MotionDetector(options.sensitivity))
    if options.detector == "glyphs":
        return GlyphDetector()
    return MotionDetector(options.sensitivity, partial(_warn_of_panning, redact(options.source)))


def _warn_of_panning(source: str) -> None:
    log.warning(
        "%sThe camera pans, and --detector motion misses objects while it does. Hold the camera still, or use "
        "what needs no background: --detector face or glyphs, or your own detector's boxes in edgecaps.Pipeline.",
        source and f"{source}: ",
    )


def _setup(options: CameraTable, recognizer: Recognizer | None) -> CameraSetup:
    smallest, largest = options.min_size or 0, options.max_size or math.inf
    if smallest > largest:
        raise UserError(
            f"--min-size {smallest:g} is over --max-size {largest:g}, so nothing would be found. Swap them."
        )
    zones = [Zone(str(z.name), np.array(z.corners, np.float32), z.ignore, z.reading, z.source) for z in options.zones]
    return CameraSetup(build_detector(options), _label_policy(options, recognizer), zones, (smallest, largest))


def _label_policy(options: CameraTable, recognizer: Recognizer | None) -> LabelPolicy:
    if recognizer is None:
        return LabelPolicy()
    classes = recognizer.classes
    if foreign := [label for label in options.ignore_label if label not in classes]:
        raise UserError(f"The model has no class {some(foreign)} to ignore. It has: {some(list(classes), 20)}.")
    threshold = recognizer.info.threshold if options.threshold is None else options.threshold
    return LabelPolicy(classes, threshold, frozenset(options.ignore_label))
