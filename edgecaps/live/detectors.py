"""The detectors that --detector offers. Each is a function that builds it from a camera's options, and a row."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from edgecaps.live.models import Models
from edgecaps.options.base import as_flag
from edgecaps.options.detectors import DETECTOR_OF_OPTION, DETECTORS_WITH_MODEL, DetectorName, DetectorOptions
from edgecaps.run_folder.folder import RunFolder, is_detector
from edgecaps_runtime.detectors import Detector, View
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.detectors.yolo.detector import YoloDetector
from edgecaps_runtime.detectors.yolo.layouts import input_size
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array, Box

log = logging.getLogger(__name__)


def _detector_file(given: Path) -> Path:
    return RunFolder(given).detector if given.is_dir() else given


def _motion(options: DetectorOptions, models: Models) -> Detector:
    from edgecaps_runtime.detectors.motion.detector import MotionDetector  # Every imported kernel slows the start.

    return MotionDetector(options.sensitivity)


def _face(options: DetectorOptions, models: Models) -> Detector:
    from edgecaps_runtime.detectors.face.detector import FaceDetector
    from edgecaps_runtime.detectors.face.yunet import YuNet
    from edgecaps_runtime.detectors.motion.detector import MotionDetector

    return FaceDetector(YuNet(options.detector_model), MotionDetector(options.sensitivity))


def _learned(options: DetectorOptions, models: Models) -> Detector:
    path = _detector_file(options.detector_model) if options.detector_model else models.detector_file
    if not path or not path.is_file():
        where = f"at {path}" if path else "beside this model"
        raise UserError(
            f"There is no learnt detector {where}. "
            "Make one with: edgecaps train-detector VIDEO --out model, or name one with --detector-model."
        )

    def any_frame(model: Any) -> Any:
        from edgecaps_export.detector import frame_ranges

        return frame_ranges(model, path)

    return LearnedDetector(models.session(path, any_frame), path, options.sensitivity)


def _yolo(options: DetectorOptions, models: Models) -> Detector:
    path = options.detector_model
    if not path or not path.is_file():
        cause = f"{path} does not exist. " if path else ""
        raise UserError(f"{cause}--detector yolo needs its model: --detector-model FILE.onnx")

    def one_picture(model: Any) -> dict[str, Any]:
        """Gives each dynamic input a fixed shape, so that the engine is built for the one size that it will get."""
        from edgecaps_export.graphs import inputs_of, metadata_of

        inputs = inputs_of(model)
        width, height = input_size(inputs, metadata_of(model), path)
        shapes = {name: (max(shape[0], 1), 3, height, width) for name, (_, shape) in inputs.items() if -1 in shape}
        return {name: [shape, shape, shape] for name, shape in shapes.items()}  # the smallest, usual and largest

    session = models.session(path, one_picture)
    return YoloDetector(session, path, options.detector_class, options.sensitivity, options.tile_size)


def _fixed(options: DetectorOptions, models: Models) -> Detector:
    if not options.box:
        raise UserError("The fixed detector has no boxes. Give --box X1,Y1,X2,Y2, or `box` in the config.")
    return FixedDetector(options.box, options.frame)


DETECTORS: dict[DetectorName, Callable[[DetectorOptions, Models], Detector]] = {
    "motion": _motion,
    "learned": _learned,
    "yolo": _yolo,
    "face": _face,
    "glyphs": lambda options, _: GlyphDetector(),
    "fixed": _fixed,
}


def detector_kind(options: DetectorOptions, models: Models) -> DetectorName:
    if options.detector != "auto":
        return options.detector
    given = options.detector_model
    if given and not is_detector(_detector_file(given)):
        raise UserError(f"{given} is no learnt detector. Say what it is, with --detector yolo or --detector face.")
    return "learned" if given or models.detector_file else "motion"


def build_detector(options: DetectorOptions, models: Models) -> Detector:
    kind = detector_kind(options, models)
    for option, name in DETECTOR_OF_OPTION.items():
        if name != kind and getattr(options, option):
            flag = as_flag(option)
            raise UserError(f"{flag} is for --detector {name}, not for {kind}. Add --detector {name}, or leave it out.")
    if options.detector_model and kind not in DETECTORS_WITH_MODEL:
        users = ", ".join(DETECTORS_WITH_MODEL)
        log.warning("--detector-model is not used by --detector %s. These use it: %s.", kind, users)
    if kind == "motion" and options.detector == "auto" and models.recognizer and models.recognizer.info.has_detector:
        log.warning(
            "%s was trained with a learnt detector, which is not beside it, so only what moves will be found. Copy "
            "detector.onnx too, or name it with --detector-model. To go without it, add --detector motion.",
            models.path,
        )
    return DETECTORS[kind](options, models)


def build_photo_detector(options: DetectorOptions, models: Models) -> Callable[[Array], list[Box]]:
    """Returns a function that finds the confident boxes in a BGR photo, which has no earlier frames."""
    if detector_kind(options, models) == "motion":
        raise UserError("Nothing moves in a folder of photos. Choose --detector yolo, face, glyphs or fixed.")
    if options.detector == "face":
        from edgecaps_runtime.detectors.face.detector import faces_in_photo
        from edgecaps_runtime.detectors.face.yunet import YuNet

        return partial(faces_in_photo, YuNet(options.detector_model))
    if options.detector == "fixed":
        # Each photo gets a new one, since a fixed detector scales its boxes from the first picture that it saw.
        return lambda image: build_detector(options, models)(View(image)).boxes.tolist()
    detector = build_detector(options, models)

    def find(image: Array) -> list[Box]:
        found = detector.in_photo(image) if isinstance(detector, LearnedDetector) else detector(View(image))
        boxes: list[Box] = found[~found.is_weak].boxes.tolist()
        return boxes

    return find
