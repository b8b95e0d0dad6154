"""The check that install.sh runs in a new release's folder, before that release replaces the old one.

The check opens no camera and no output, since the old release may still be using them.
"""

import sys
from pathlib import Path

import numpy as np

from edgecaps.deploy.doctor.examine import examine, print_finding
from edgecaps.live.cameras import build_pipeline
from edgecaps.live.models import Models
from edgecaps.messages import reporting_errors
from edgecaps.options.cameras import RunOptions
from edgecaps_export.graphs import probe_crops
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.sinks.mqtt.home_assistant import check_meters
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.addresses import with_variables
from edgecaps_runtime.system.machine import is_jetson
from edgecaps_runtime.types import Frame

FRAMES = 3


def check_machine() -> bool:
    """Runs the checks of `doctor`, fails on a problem that matters on this device, and returns whether engines work."""
    statuses = {}
    for finding in examine():
        print_finding(finding)
        statuses[finding.name] = finding.status
    has_engines = statuses.get("Engine, fp32") == "ok"
    tolerated = set()
    if has_engines:
        # onnxruntime fails to import in some of a Jetson's power modes, and engines do not need it.
        tolerated.add("onnxruntime")
        tolerated |= {"Engine, fp16", "Engine, int8"}  # The bundle's own engines are built next.
    if not is_jetson():
        tolerated |= {"CUDA", "pycuda", "TensorRT"}
    if problems := [name for name, status in statuses.items() if status == "problem" and name not in tolerated]:
        raise UserError(f"This machine has a problem with {some(problems)}. The fix is above.")
    return has_engines


def check_models(config: Path, *, has_engines: bool) -> None:
    """Checks the config and runs its pipeline on blank frames, which also compiles Numba kernels and builds engines."""
    options = RunOptions.parse(config=config)
    if has_engines and options.backend == "auto":  # A failed build would leave the service on the CPU, in silence.
        options = options.model_copy(update={"backend": "tensorrt"})
    cameras = options.each_camera()
    for camera in cameras:
        parse_source(camera.source)
    with_variables(options.mqtt or "")
    with Models.for_cameras(options) as models:
        pipeline = build_pipeline(cameras, models)
        if options.home_assistant:
            check_meters([setup.regions for setup in pipeline.setups])
        recognizer = models.recognizer
        if recognizer and not np.isfinite(recognizer.scores(probe_crops(recognizer.crop_shape))).all():
            raise UserError(f"{recognizer.path} gives scores that are not finite. Export it again.")
        no_regions: dict[str, object] = {"lines": [], "zones": []}
        bare = [camera.model_copy(update=no_regions) for camera in cameras if camera.detector != "fixed"]
        pipeline = build_pipeline(bare, models)
        image = np.zeros((480, 640, 3), np.uint8)
        for index in range(FRAMES):
            pipeline.process([Frame(image, index / 10, index, source) for source in range(len(bare))])


if __name__ == "__main__":
    with reporting_errors():
        check_models(Path(sys.argv[1]), has_engines=check_machine())
