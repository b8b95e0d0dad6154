"""The construction of a camera's detector from its options."""

import logging

from edgecaps.api.models import Models
from edgecaps.config.live import CameraTable
from edgecaps.detectors.table import DETECTORS
from edgecaps.run_folder import RunFolder, is_detector
from edgecaps_runtime.detectors import Detector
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
    for name, other in DETECTORS.items():
        if name != kind and (strays := [own for own in other.own_options if getattr(options, own) != _default(own)]):
            flag = "--" + strays[0].replace("_", "-")
            raise UserError(f"{flag} is for --detector {name}, not for {kind}. Add --detector {name}, or leave it out.")
    if options.detector_model and not DETECTORS[kind].takes_model:
        takers = ", ".join(name for name, other in DETECTORS.items() if other.takes_model)
        log.warning("--detector-model is not used by --detector %s. These use it: %s.", kind, takers)
    if kind == "motion" and options.detector == "auto" and models.recognizer and models.recognizer.info.has_detector:
        log.warning(
            "%s was trained with a learnt detector, which is not beside it, so only what moves will be found. Copy "
            "detector.onnx too, or name it with --detector-model. To go without it, add --detector motion.",
            models.path,
        )
    return DETECTORS[kind].build(options, models)


def _default(option: str) -> object:
    return CameraTable.model_fields[option].default
