"""The construction of a pipeline from its cameras' options."""

import math
from collections.abc import Sequence

from edgecaps.live.detectors import build_detector
from edgecaps.live.models import Models
from edgecaps.live.regions import regions_of
from edgecaps.options.cameras import CameraTable
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.yolo.detector import YoloDetector
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.metadata import REJECTED
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.tracking.labels import LabelPolicy


def build_pipeline(cameras: Sequence[CameraTable], models: Models, classes: Sequence[str] = ()) -> Pipeline:
    """Builds the pipeline for the `cameras`. `classes` names the classes of boxes that the caller supplies."""
    return Pipeline([_setup(options, models, classes) for options in cameras], models.recognizer)


def _setup(options: CameraTable, models: Models, classes: Sequence[str]) -> CameraSetup:
    smallest, largest = options.min_size or 0, options.max_size or math.inf
    if smallest > largest:
        raise UserError(
            f"--min-size {smallest:g} is over --max-size {largest:g}, so nothing would be found. Swap them."
        )
    detector = build_detector(options, models)
    labels = _label_policy(
        options, models.recognizer, detector.classes if isinstance(detector, YoloDetector) else classes
    )
    return CameraSetup(detector, labels, regions_of(options), (smallest, largest), options.name)


def _label_policy(options: CameraTable, recognizer: Recognizer | None, detected: Sequence[str]) -> LabelPolicy:
    """Returns the rules for labelling tracks. Without a recognizer, the classes are the detector's."""
    classes, usual = (recognizer.classes, recognizer.info.threshold) if recognizer else (tuple(detected), 0.0)
    if classes and (foreign := [label for label in options.ignore_label if label not in classes]):
        raise UserError(f"The model has no class {some(foreign)} to ignore. It has: {some(list(classes), 20)}.")
    threshold = usual if options.threshold is None else options.threshold
    return LabelPolicy(classes, threshold, frozenset([*options.ignore_label, REJECTED]))
