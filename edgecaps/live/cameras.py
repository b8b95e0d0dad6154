"""The construction of a pipeline from its cameras' options."""

import math
from collections.abc import Sequence

from edgecaps.live.detectors import build_detector
from edgecaps.live.models import Models
from edgecaps.live.regions import regions_of
from edgecaps.options.cameras import CameraTable
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.detectors.yolo.detector import YoloDetector
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.imaging.crop_files import REJECTED
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.tracking.labels import LabelPolicy


def build_pipeline(cameras: Sequence[CameraTable], models: Models, classes: Sequence[str] = ()) -> Pipeline:
    """`classes` names the classes of boxes that the caller supplies."""
    return Pipeline([_setup(options, models, classes) for options in cameras], models.recognizer)


def _setup(options: CameraTable, models: Models, classes: Sequence[str]) -> CameraSetup:
    smallest = options.min_size or 0
    largest = options.max_size or math.inf
    if smallest > largest:
        raise UserError(
            f"--min-size {smallest:g} is over --max-size {largest:g}, so nothing would be found. Swap them."
        )
    detector = build_detector(options, models)
    if models.recognizer:
        classes = models.recognizer.classes
    elif isinstance(detector, YoloDetector):
        classes = detector.classes
    foreign = [label for label in options.ignore_label if label not in classes]
    if classes and foreign:
        raise UserError(f"The model has no class {some(foreign)} to ignore. It has: {some(list(classes), 20)}.")
    threshold = options.threshold
    if threshold is None:
        threshold = models.recognizer.info.threshold if models.recognizer else 0.0
    labels = LabelPolicy(tuple(classes), threshold, frozenset([*options.ignore_label, REJECTED]))
    # A YOLO sees a small object only now and then, and misses more of them if it skips frames.
    is_paced = isinstance(detector, LearnedDetector) and not options.every_frame
    return CameraSetup(detector, labels, regions_of(options), (smallest, largest), options.name, is_paced)
