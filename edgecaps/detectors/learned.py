"""--detector learned runs a network that `edgecaps teach` or `edgecaps train-detector` has trained."""

from typing import TYPE_CHECKING, Any

from edgecaps.detectors.kind import DetectorKind, DetectorOptions
from edgecaps_runtime.errors import UserError

if TYPE_CHECKING:
    from edgecaps.api.models import Models
    from edgecaps_runtime.detectors import Detector


def build(options: DetectorOptions, models: "Models") -> "Detector":
    from edgecaps.run_folder import RunFolder
    from edgecaps_runtime.detectors.learned.detector import LearnedDetector

    given = options.detector_model
    path = RunFolder(given).detector if given and given.is_dir() else given or models.detector_file
    if not path or not path.is_file():
        raise UserError(
            f"There is no learnt detector {f'at {path}' if path else 'beside this model'}. "
            "Make one with: edgecaps train-detector VIDEO --out RUN, or name one with --detector-model."
        )

    def any_frame(model: Any) -> Any:
        from edgecaps_export.detector import frame_ranges

        return frame_ranges(model, path)

    return LearnedDetector(models.session(path, any_frame), path, options.sensitivity)


DETECTOR = DetectorKind(DetectorOptions, build, takes_model=True)
