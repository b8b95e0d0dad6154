"""The Python API of the pipeline, for callers who supply their own frames or iterate over results."""

import math
import time as clock
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgecaps.live.cameras import build_pipeline
from edgecaps.live.given_boxes import Rows, given_detections
from edgecaps.live.models import Models
from edgecaps.live.running import build_runner
from edgecaps.options.cameras import PipelineOptions
from edgecaps.run_folder.search import finished_runs
from edgecaps_runtime.detectors.riders import Riders
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Array, Frame

MAX_UNNAMED_CLASSES = 1000


class Pipeline:
    """Detects, tracks and classifies objects in a caller's frames, as `edgecaps run` does.

    `options` are the flags of `run` other than its outputs, such as `detector="face"` or `config="yard.toml"`.
    `classes` names the numbers in the class column of a caller's own boxes. With `classes`, no model is needed.
    """

    def __init__(self, model: str | Path | None = None, *, classes: Sequence[str] = (), **options: Any) -> None:
        parsed = PipelineOptions.parse(model=model, **options)
        self._cameras = parsed.each_camera(default_source="")
        if classes and (parsed.model or isinstance(classes, str)):
            raise UserError("classes is a list of names for your own detector, in place of a model. Give only one.")
        has_no_model = parsed.model is None and (bool(classes) or not finished_runs())
        names = [str(name) for name in classes or range(MAX_UNNAMED_CLASSES)]
        self._models = Models(parsed.backend) if has_no_model else Models.for_cameras(parsed)
        with ExitStack() as on_failure:
            on_failure.enter_context(self._models)
            self._pipeline = build_pipeline(self._cameras, self._models, names)
            on_failure.pop_all()
        self.recognizer = self._models.recognizer
        self._names = [camera.shown_name for camera in self._cameras]
        self._frame_counts = [0] * len(self._cameras)
        self._riders = [Riders(setup.labels.classes) for setup in self._pipeline.setups]
        self._is_closed = False

    def process(self, frame: Array, time: float, boxes: Rows | None = None, *, camera: int = 0) -> Result:
        """Processes one frame. `frame` is BGR, as OpenCV gives it, and `time` is in seconds.

        `boxes` replace the detector for this frame. Each box is x1, y1, x2, y2, and optionally a score and a class.
        `camera` is an index into the sources or the config's [[cameras]].
        """
        if self._is_closed:
            raise UserError("This pipeline was closed. Make a new one.")
        if camera not in range(len(self._names)):
            raise UserError(f"There is no camera {camera}: there are {len(self._names)}, counted from 0.")
        image = _bgr_copy(frame)
        seconds = _seconds(time)
        given = None
        if boxes is not None:
            classes = 0 if self.recognizer else len(self._pipeline.setups[camera].labels.classes)
            given = self._riders[camera](given_detections(boxes, self._cameras[camera].sensitivity, classes))
        numbered = Frame(image, seconds, self._frame_counts[camera], camera, self._names[camera], clock=clock.time())
        self._frame_counts[camera] += 1
        return self._pipeline.process([numbered], [given])[0]

    def finish(self) -> list[Result]:
        """Ends all tracks. Returns one result for each camera, whose `changes` hold the ended tracks."""
        return self._pipeline.finish()

    def close(self) -> None:
        self._is_closed = True
        self._models.close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def stream(model: str | Path | None = None, **options: Any) -> Iterator[Result]:
    """Yields a result for each frame of `source`. `options` are `Pipeline`'s. Leaving the loop closes the sources."""
    return _results(PipelineOptions.parse(model=model, **options))  # A wrong option raises before the first `next`.


def _results(options: PipelineOptions) -> Iterator[Result]:
    with Models.for_cameras(options) as models:
        runner = build_runner(options, models)
        with closing(runner.results(options.max_frames)) as results:
            yield from results
        yield from runner.pipeline.finish()


def _bgr_copy(frame: Array) -> Array:
    """Detectors keep frames, and a caller may draw on its array or read the next frame into it."""
    pixels = np.asarray(frame)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in {(), (1,), (3,), (4,)} or not pixels.size:
        found = "None, which OpenCV gives after the last" if frame is None else f"{pixels.dtype} {pixels.shape}"
        raise UserError(f"A frame is a uint8 array [height, width, 3] in BGR, or grey. This one is {found}.")
    if pixels.shape[2:] == (3,):
        return pixels.copy()
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR if pixels.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)


def _seconds(time: float) -> float:
    with suppress(TypeError):
        if math.isfinite(time):
            return float(time)
    raise UserError(f"A frame's time is a number of seconds, not {time!r}. For a file, give its index / fps.")
