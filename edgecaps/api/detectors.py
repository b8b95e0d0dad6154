"""From a camera's options to its detector."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from edgecaps.api.models import Models
from edgecaps.config.live import DETECTORS_WITH_MODELS, CameraTable
from edgecaps.run_folder import RunFolder, is_detector
from edgecaps_runtime.detectors import Detector
from edgecaps_runtime.detectors.face.detector import FaceDetector
from edgecaps_runtime.detectors.face.yunet import YuNet
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.glyphs import GlyphDetector
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.detectors.yolo.detector import YoloDetector
from edgecaps_runtime.detectors.yolo.layouts import input_size
from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)


def detector_kind(options: CameraTable, models: Models) -> str:
    if options.detector != "auto":
        return options.detector
    if (given := options.detector_model) and not is_detector(RunFolder(given).detector if given.is_dir() else given):
        raise UserError(f"{given} is no learnt detector. Say what it is, with --detector yolo or --detector face.")
    return "learned" if given or models.detector_file else "motion"


def build_detector(options: CameraTable, models: Models) -> Detector:
    kind = detector_kind(options, models)
    if options.box and kind != "fixed":
        raise UserError(f"Boxes are for the fixed detector, not for {kind}. Add: --detector fixed")
    if (options.detector_class or options.tile_size) and kind != "yolo":
        raise UserError(f"--detector-class and --tile-size are for --detector yolo, not for {kind}. Leave them out.")
    if options.detector_model and kind not in DETECTORS_WITH_MODELS:
        log.warning("--detector-model is not used by --detector %s. Add --detector yolo, learned or face.", kind)
    if kind == "motion" and options.detector == "auto" and models.recognizer and models.recognizer.info.has_detector:
        log.warning(
            "%s was trained with a learnt detector, which is not beside it, so only what moves will be found. Copy "
            "detector.onnx too, or name it with --detector-model. To go without it, add --detector motion.",
            models.path,
        )
    if kind == "fixed":
        if not options.box:
            raise UserError("The fixed detector has no boxes. Give --box X1,Y1,X2,Y2, or `box` in the config.")
        return FixedDetector(options.box, options.frame)
    if kind == "face":
        return FaceDetector(YuNet(options.detector_model), MotionDetector(options.sensitivity))
    if kind == "glyphs":
        return GlyphDetector()
    if kind == "yolo":
        return _yolo(options, models)
    if kind == "learned":
        return _learned(options, models)
    return MotionDetector(options.sensitivity)


def _yolo(options: CameraTable, models: Models) -> Detector:
    if not (path := options.detector_model) or not path.is_file():
        raise UserError(
            f"{f'{path} does not exist. ' * bool(path)}--detector yolo needs its model: --detector-model FILE.onnx"
        )

    def one_picture(model: Any) -> dict[str, Any]:
        from edgecaps_export.graphs import inputs_of, metadata_of

        size = input_size(inputs := inputs_of(model), metadata_of(model), path)
        return {name: [(max(shape[0], 1), 3, *size[::-1])] * 3 for name, (_, shape) in inputs.items() if -1 in shape}

    session = models.session(path, one_picture)
    return YoloDetector(session, path, options.detector_class, options.sensitivity, options.tile_size)


def _learned(options: CameraTable, models: Models) -> Detector:
    given = options.detector_model
    path = RunFolder(given).detector if given and given.is_dir() else given or models.detector_file
    if not path or not path.is_file():
        raise UserError(
            f"There is no learnt detector {f'at {path}' if path else 'beside this model'}. "
            "Make one with: edgecaps train-detector VIDEO --out RUN, or name one with --detector-model."
        )
    return LearnedDetector(models.session(path, partial(_any_frame, path)), path, options.sensitivity)


def _any_frame(path: Path, model: Any) -> Any:
    from edgecaps_export.detector import frame_ranges

    return frame_ranges(model, path)
