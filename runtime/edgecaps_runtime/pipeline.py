"""Frames in, results out: no threads, signals, files or clocks."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from edgecaps_runtime.camera import Camera, CameraSetup
from edgecaps_runtime.imaging.cropping import crops
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.types import Detections, Frame, Result


class Pipeline:
    """Without a recognizer it only finds and follows, which is what collecting crops needs."""

    def __init__(self, setups: Sequence[CameraSetup], recognizer: Recognizer | None = None) -> None:
        self.setups, self.recognizer = setups, recognizer
        compile_kernels()
        ids = itertools.count(1)
        self._cameras = [Camera(setup, ids, recognizer.shape.frames if recognizer else 1) for setup in setups]

    def process(
        self,
        frames: Sequence[Frame],
        detections: Sequence[Detections | None] = (),
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> list[Result]:
        """One result for each frame. The frames are of different cameras, and must not be written to afterwards.

        `detections`, where given, take the place of the detector's. `on_stage` is told whenever a stage has ended.
        """
        steps = [(self._cameras[frame.source], frame) for frame in frames]
        given = detections or [None] * len(frames)
        found = [camera.detect(frame, own) for (camera, frame), own in zip(steps, given, strict=True)]
        on_stage("detect")
        due = [
            (smoother, camera, box)
            for (camera, frame), own in zip(steps, found, strict=True)
            for smoother, box in camera.track(frame, own)
        ]
        on_stage("track")
        if due and (recognizer := self.recognizer):  # one batch for all cameras
            framing, shape = recognizer.info.framing, recognizer.shape.one_frame
            stacks = [
                [crops(image, np.array([box]), framing, shape)[0] for image in camera.history.latest()]
                for _, camera, box in due
            ]
            on_stage("crop")
            scores = recognizer.scores(np.array(stacks).reshape(len(due), -1, shape.width, shape.channels))
            on_stage("classify")
            for (smoother, camera, _), pixels, row in zip(due, stacks, scores, strict=True):
                smoother.add(row, camera.time)
                smoother.crop = pixels[0]
        results = [camera.report(frame) for camera, frame in steps]
        on_stage("track")
        return results

    def finish(self) -> list[Result]:
        """End the tracks that are left."""
        return [result for camera in self._cameras if (result := camera.finish())]
