"""A network's boxes, kept between runs, so that an experiment on tracking or counting takes a minute."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgecaps_runtime.detectors import Detector, View
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Detections


class _Recorder:
    def __init__(self, detector: Detector) -> None:
        self.traits, self.needs_background = detector.traits, detector.needs_background
        self.frames: list[Detections] = []
        self._detector = detector

    def __call__(self, view: View) -> Detections:
        self.frames.append(self._detector(view))
        return self.frames[-1]


class _Player:
    """A learnt detector looks near the tracks, so its kept boxes only approximate what another tracker would get."""

    def __init__(self, detector: Detector, frames: list[Detections]) -> None:
        self.traits, self.needs_background = detector.traits, detector.needs_background
        self._frames = iter(frames)

    def __call__(self, view: View) -> Detections:
        return next(self._frames)


@contextmanager
def replayed(detector: Detector, file: Path, *, afresh: bool) -> Iterator[Detector]:
    """Yields a detector that plays the boxes in `file` or, the first time and if `afresh`, one that records them."""
    if file.exists() and not afresh:
        yield _Player(detector, pickle.loads(file.read_bytes()))
        return
    recorder = _Recorder(detector)
    yield recorder
    write_bytes(file, pickle.dumps(recorder.frames))
