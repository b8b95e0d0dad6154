"""A sink that saves a few full-resolution crops of each track as LABEL/TRACK/FRAME.png, which training can read."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.imaging.crop_files import UNSORTED
from edgecaps_runtime.imaging.likeness import appearance, differ
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Array, Frame, TrackedObject

SAVE_SECONDS = 1.0  # Unfinished tracks are saved this often, so that a kill loses few crops.
SETTLED_FRAMES = 30  # If a label changes after lasting this long, the object has changed. Sooner, it was a mistake.


@dataclass
class _Sample:
    """Crops spread evenly over a track of unknown length: when there are too many, every second one is dropped."""

    name: str
    label: str | None
    appearance: Array | None  # at the sample's start, if the box stays in place while its content changes
    crops: list[tuple[int, Image.Image]] = field(default_factory=list)  # with their frame indices
    frames: int = 0
    interval: int = 2
    label_frames: int = 0
    saved: dict[tuple[str, int], Path] = field(default_factory=dict)  # by class and frame index


class TrackCrops:
    def __init__(
        self, folder: CropFolder, setups: Sequence[CameraSetup], per_track: int = 6, label: str | None = None
    ) -> None:
        self.folder = folder
        self._setups = setups
        self._per_track = per_track
        self._label = label  # for all tracks, in place of the model's
        self._samples: dict[int, _Sample] = {}
        self._sample_counts = Counter[int]()  # by track
        self._saved_at = -math.inf
        # Track ids start again in each run, so a prefix keeps the folders' names unique.
        self._prefix = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def write(self, result: Result) -> None:
        frame = result.frame
        for found in result.objects:
            if found.predicted:  # The box may show only background.
                continue
            sample = self._sample_of(found, frame)
            sample.label_frames = sample.label_frames + 1 if found.label == sample.label else 1
            sample.label = found.label
            if sample.frames % sample.interval == 0 and not self.folder.is_full:
                sample.crops.append((frame.index, self.folder.cut(frame.image, found.inner_box, frame.pixel_aspect)))
                if len(sample.crops) > self._per_track:
                    sample.crops = sample.crops[::2]
                    sample.interval *= 2
            sample.frames += 1
        for kind, found in result.changes:
            if kind == "ended":
                self._flush(found.track)
                del self._sample_counts[found.track]
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            for sample in self._samples.values():
                self._save(sample)
            self._saved_at = time.monotonic()

    def close(self) -> None:
        for track in list(self._samples):
            self._flush(track)

    def _sample_of(self, found: TrackedObject, frame: Frame) -> _Sample:
        """A new sample starts whenever the track shows a different object."""
        in_place = self._setups[frame.source].detector.traits.in_place
        now = appearance(frame.image, found.inner_box) if in_place else None
        if sample := self._samples.get(found.track):
            is_renamed = sample.label and found.label != sample.label and sample.label_frames >= SETTLED_FRAMES
            if is_renamed or (sample.appearance is not None and now is not None and differ(sample.appearance, now)):
                self._flush(found.track)
        if found.track not in self._samples:
            self._sample_counts[found.track] += 1
            name = f"{self._prefix}-track-{found.track}"
            if self._sample_counts[found.track] > 1:
                name += f"-{self._sample_counts[found.track]}"
            self._samples[found.track] = _Sample(name, found.label, now)
        return self._samples[found.track]

    def _flush(self, track: int) -> None:
        if sample := self._samples.pop(track, None):
            self._save(sample)

    def _save(self, sample: _Sample) -> None:
        """Makes the folder match the sample's current crops."""
        label = self._label or sample.label or UNSORTED
        wanted = {(label, index): image for index, image in sample.crops}
        if not self._label and all(saved != label for saved, _ in sample.saved):
            self.folder.mark_guess(label, sample.name)
        for _, index in wanted.keys() - sample.saved.keys():
            if path := self.folder.save(wanted[label, index], label, sample.name, str(index)):
                sample.saved[label, index] = path
        if not self.folder.is_full:
            for key in sample.saved.keys() - wanted.keys():
                self.folder.withdraw(sample.saved.pop(key))
