"""Frames in, results out: no threads, signals, files or clocks."""

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from edgecaps_runtime.analytics.zones import Regions
from edgecaps_runtime.camera import Camera, CameraSetup
from edgecaps_runtime.imaging.cropping import crops
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.reporter import Classified, Tracked
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Detections, Earlier, Frame


class Pipeline:
    """Without a recognizer, a track's label is a vote on its detections' own classes, if they have any."""

    def __init__(self, setups: Sequence[CameraSetup], recognizer: Recognizer | None = None) -> None:
        self.setups, self.recognizer = setups, recognizer
        compile_kernels()
        ids = itertools.count(1)
        self._cameras = [Camera(setup, ids, recognizer.crop_shape.frames if recognizer else 1) for setup in setups]

    def go_on_from(self, source: int, earlier: Earlier) -> None:
        """Before its first frame, gives a camera the totals and the readings that it had before a restart."""
        self._cameras[source].go_on_from(earlier)

    def redraw(self, source: int, regions: Regions, renamed: Mapping[str, str]) -> None:
        """Between two frames, gives a camera other lines and zones. `renamed` maps old names to new ones."""
        self._cameras[source].redraw(regions, renamed)

    def process(
        self,
        frames: Sequence[Frame],
        detections: Sequence[Detections | None] = (),
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> list[Result]:
        """One result for each frame. The frames are of different cameras, and must not be written to afterwards.

        `detections`, where given, take the place of the detector's. `on_stage` is told whenever a stage has ended.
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

    def finish(self) -> list[Result]:
        """End the tracks that are left."""
        return [result for camera in self._cameras if (result := camera.finish())]

    def _classify(self, tracked: Sequence[Tracked], on_stage: Callable[[str], None]) -> Sequence[Classified | None]:
        """All cameras' crops go in one batch."""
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
