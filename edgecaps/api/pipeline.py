"""The pipeline for callers who bring their own frames, or take results one by one."""

import math
import time as clock
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgecaps.api.cameras import build_pipeline
from edgecaps.api.models import Models
from edgecaps.api.run import build_runner
from edgecaps.config.live import PipelineOptions
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array, Box, Detections, Frame, Result


class Pipeline:
    """Finds, follows and names the objects in a caller's frames, as `edgecaps run` does in a source's.

    `options` are the flags of `run` other than its outputs, such as `detector="face"` or `config="yard.toml"`.
    """

    def __init__(self, model: str | Path | None = None, **options: Any) -> None:
        parsed = PipelineOptions.parse(model=model, **options)
        cameras = parsed.each_camera(default_source="")
        with ExitStack() as on_failure:
            self._models = on_failure.enter_context(Models.of(parsed.model, parsed.backend))
            self.recognizer, self._pipeline = self._models.recognizer, build_pipeline(cameras, self._models)
            on_failure.pop_all()
        self._names, self._counts = [camera.shown_name for camera in cameras], [0] * len(cameras)
        self._is_closed = False

    def process(
        self, frame: Array, time: float, boxes: Sequence[Box] | Array | None = None, *, camera: int = 0
    ) -> Result:
        """`frame` is BGR, as OpenCV gives it, and `time` is in seconds.

        `boxes`, as x1, y1, x2, y2, take the detector's place for this frame; the model's framing is applied to them.
        `camera` is a position among the sources or the config's [[cameras]].
        """
        if self._is_closed:
            raise UserError("This pipeline was closed. Make a new one.")
        if camera not in range(len(self._names)):
            raise UserError(f"There is no camera {camera}: there are {len(self._names)}, counted from 0.")
        image, seconds, given = _own_image(frame), _seconds(time), None if boxes is None else _detections(boxes)
        numbered = Frame(image, seconds, self._counts[camera], camera, self._names[camera], clock=clock.time())
        self._counts[camera] += 1
        return self._pipeline.process([numbered], [given])[0]

    def finish(self) -> list[Result]:
        """End all tracks. The `changes` of the results, one for each camera, hold those ends."""
        return self._pipeline.finish()

    def close(self) -> None:
        self._is_closed = True
        self._models.close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def stream(model: str | Path | None = None, **options: Any) -> Iterator[Result]:
    """A result for each frame of `source`. `options` are those of `Pipeline`. Leaving the loop closes the sources."""
    return _results(PipelineOptions.parse(model=model, **options))


def _results(options: PipelineOptions) -> Iterator[Result]:
    with Models.of(options.model, options.backend) as models:
        runner = build_runner(options, models)
        with closing(runner.results(options.max_frames)) as results:
            yield from results
        yield from (result for result in runner.pipeline.finish() if not result.frame.is_last)


def _own_image(frame: Array) -> Array:
    """A BGR copy: detectors keep frames, and callers read the next one into the same array or draw on it."""
    pixels = np.asarray(frame)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in {(), (1,), (3,), (4,)} or not pixels.size:
        found = "None, which OpenCV gives after the last" if frame is None else f"{pixels.dtype} {pixels.shape}"
        raise UserError(f"A frame is a uint8 array [height, width, 3] in BGR, or grey. This one is {found}.")
    if pixels.shape[2:] == (3,):
        return pixels.copy()
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR if pixels.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)


def _seconds(time: float) -> float:
    try:
        if math.isfinite(time):
            return float(time)
    except TypeError:
        pass
    raise UserError(f"A frame's time is a number of seconds, not {time!r}. For a file, give its index / fps.")


def _detections(boxes: Sequence[Box] | Array) -> Detections:
    try:
        corners = np.array(boxes, float)
    except (TypeError, ValueError):
        corners = np.zeros(1)
    if not corners.size:
        return Detections.of([])
    if corners.shape[1:] != (4,) or not np.isfinite(corners).all() or (corners[:, 2:] < corners[:, :2]).any():
        raise UserError(
            "boxes is a list of (x1, y1, x2, y2) in pixels: left, top, right, bottom, and no other columns."
        )
    return Detections(corners, np.ones(len(corners)))
