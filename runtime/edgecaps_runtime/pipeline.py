"""The pipeline that turns frames into results. It uses no threads, signals, files or clocks."""

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from edgecaps_runtime.camera import Camera, CameraSetup
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.imaging.cropping import crops
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.reporter import Classified, Tracked
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Detections, Frame, SavedState


class Pipeline:
    """Detection, tracking and classification for one or more cameras.

    Without a recognizer, a track's label comes from the detector's class scores, averaged over time. If the detector
    gives no class scores either, tracks have no label.
    """

    def __init__(self, setups: Sequence[CameraSetup], recognizer: Recognizer | None = None) -> None:
        self.setups, self.recognizer = setups, recognizer
        compile_kernels()
        ids = itertools.count(1)
        self._cameras = [Camera(setup, ids, recognizer.crop_shape.frames if recognizer else 1) for setup in setups]

    def restore(self, source: int, earlier: SavedState) -> None:
        """Restores the totals and readings that a camera had before a restart.

        Call this before the camera's first frame.
        """
        self._cameras[source].restore(earlier)

    def redraw(self, source: int, regions: Regions, renamed: Mapping[str, str]) -> None:
        """Replaces a camera's lines and zones between two frames. `renamed` maps old names to new names."""
        self._cameras[source].redraw(regions, renamed)

    def process(
        self,
        frames: Sequence[Frame],
        detections: Sequence[Detections | None] = (),
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> list[Result]:
        """Returns one result for each frame.

        Each frame must come from a different camera, and must not be modified afterwards. If `detections` are given,
        they replace the detector's output. `on_stage` is called with a stage's name whenever that stage ends.
        """
        cameras, given = [self._cameras[frame.source] for frame in frames], detections or [None] * len(frames)
        detected = [camera.detect(frame, own) for camera, frame, own in zip(cameras, frames, given, strict=True)]
        on_stage("detect")
        tracked = [camera.track(own) for camera, own in zip(cameras, detected, strict=True)]
        on_stage("track")
        classified = self._classify(tracked, on_stage)
        results = list(map(Camera.report, cameras, tracked, classified))
        on_stage("track")
        return results

    def interrupt(self, source: int, silent_seconds: float) -> Result | None:
        """Returns a closing result if a camera has given no frame for so long that its tracks must end."""
        return self._cameras[source].interrupt(silent_seconds)

    def finish(self) -> list[Result]:
        """Ends the remaining tracks, and returns the cameras' closing results."""
        return [result for camera in self._cameras if (result := camera.finish())]

    def _classify(self, tracked: Sequence[Tracked], on_stage: Callable[[str], None]) -> Sequence[Classified | None]:
        """Classifies the tracks that `Reporter.plan` chose.

        The crops of all cameras go through the recognizer in one batch.
        """
        if not self.recognizer:
            return [
                None if own.class_scores is None else Classified(own.class_scores, [None] * len(own.due))
                for own in tracked
            ]
        if not any(own.due for own in tracked):
            return [None] * len(tracked)
        framing, shape = self.recognizer.info.framing, self.recognizer.crop_shape.one_frame
        stacks = []
        for own in tracked:
            fitted = framing.for_pixels(own.frame.pixel_aspect)
            stacks.append(np.hstack([crops(image, own.boxes, fitted, shape) for image in own.images]))
        on_stage("crop")
        scores = self.recognizer.scores(np.concatenate(stacks))
        on_stage("classify")
        ends = itertools.accumulate(map(len, stacks))
        return [
            Classified(scores[end - len(stack) : end], stack[:, : shape.height])
            for stack, end in zip(stacks, ends, strict=True)
        ]
