"""The pipeline that turns frames into results. It uses no threads, signals, files or clocks."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from edgecaps_runtime.camera import Camera, CameraSetup, Tracked
from edgecaps_runtime.imaging.cropping import crops
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.labeller import Classified
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Detections, Frame


class Pipeline:
    """Without a recognizer, tracks are labelled by the detector's class scores, if it gives any."""

    def __init__(self, setups: Sequence[CameraSetup], recognizer: Recognizer | None = None) -> None:
        self.setups = setups
        self.recognizer = recognizer
        compile_kernels()
        ids = itertools.count(1)
        frames = recognizer.crop_shape.frames if recognizer else 1
        self.cameras = [Camera(setup, ids, frames) for setup in setups]

    def process(
        self,
        frames: Sequence[Frame],
        detections: Sequence[Detections | None] = (),
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> list[Result]:
        """Returns a result for each frame. Each must come from a different camera, and must not be modified afterwards.

        `detections` replace the detector's. `on_stage` is called with a stage's name whenever that stage ends.
        """
        cameras = [self.cameras[frame.source] for frame in frames]
        given = detections or [None] * len(frames)
        detected = [camera.detect(frame, own) for camera, frame, own in zip(cameras, frames, given, strict=True)]
        on_stage("detect")
        tracked = list(map(Camera.track, cameras, detected))
        on_stage("track")
        if self.recognizer:
            classified = _by_recognizer(self.recognizer, tracked, on_stage)
        else:
            classified = [_by_detector(own) for own in tracked]
        results = list(map(Camera.count, cameras, tracked, classified))
        on_stage("track")
        return results

    def finish(self) -> list[Result]:
        """Returns a closing result for each camera that has not had its last frame."""
        results = [camera.finish() for camera in self.cameras]
        return [result for result in results if result]


def _by_detector(tracked: Tracked) -> Classified | None:
    detections = tracked.detected.detections
    if detections is None or detections.class_scores is None:
        return None
    rows = [track.row.detection for track in tracked.due.tracks]
    return Classified(detections.class_scores[rows], [None] * len(rows))


def _by_recognizer(
    recognizer: Recognizer, tracked: Sequence[Tracked], on_stage: Callable[[str], None]
) -> Sequence[Classified | None]:
    """Classifies the due tracks of all cameras in one batch."""
    if not any(own.due.tracks for own in tracked):
        return [None] * len(tracked)
    shape = recognizer.crop_shape.one_frame
    stacks = []
    for own in tracked:
        framing = recognizer.info.framing.for_pixels(own.detected.frame.pixel_aspect)
        stacks.append(np.hstack([crops(image, own.due.boxes, framing, shape) for image in own.images]))
    on_stage("crop")
    scores = recognizer.scores(np.concatenate(stacks))
    on_stage("classify")
    ends = itertools.accumulate(map(len, stacks))
    return [
        Classified(scores[end - len(stack) : end], stack[:, : shape.height])
        for stack, end in zip(stacks, ends, strict=True)
    ]
