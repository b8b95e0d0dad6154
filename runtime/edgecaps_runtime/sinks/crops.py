"""A sink that saves a few full-resolution crops of each track as LABEL/TRACK/FRAME.png, which training can read."""

import logging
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
from edgecaps_runtime.imaging.likeness import appearance, differ
from edgecaps_runtime.inference.metadata import UNSORTED
from edgecaps_runtime.result import Result
from edgecaps_runtime.types import Array, TrackedObject

log = logging.getLogger(__name__)

# The crops of tracks that have not ended are saved at this interval, so that a kill loses few of them.
SAVE_SECONDS = 1.0
# If a label changes after lasting this many frames, the object itself is taken to have changed. A label that changes
# sooner is taken to have been a mistake.
SETTLED_FRAMES = 30


@dataclass
class _Sample:
    """Crops spread evenly over a track of unknown length.

    When there are too many crops, every second crop is dropped.
    """

    name: str
    label: str | None
    crops: list[tuple[int, Image.Image]] = field(default_factory=list)
    frames: int = 0
    interval: int = 2
    label_frames: int = 0
    # This is a thumbnail of the box's content when the sample began. It is set only for boxes that stay in place while
    # their content changes, as the digits of a display do.
    appearance: Array | None = None
    saved: dict[tuple[str, int], Path] = field(default_factory=dict)  # A key is a class and a frame index.


class TrackCrops:
    def __init__(
        self, folder: CropFolder, setups: Sequence[CameraSetup], per_track: int = 6, label: str | None = None
    ) -> None:
        """Takes an optional `label`, under which all tracks are then saved."""
        self.folder, self._setups, self._per_track, self._label = folder, setups, per_track, label
        self._samples: dict[int, _Sample] = {}
        self._parts = Counter[int]()  # This counts the `_Sample` objects that each track has had.
        self._saved_at = -math.inf
        # This prefix keeps folder names unique, because track ids start again in each run.
        self._run = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def write(self, result: Result) -> None:
        frame = result.frame
        for found in result.objects:
            # A box that the tracker predicted, and that was not detected, may show only background.
            if found.predicted:
                continue
            sample = self._sample_of(found, result)
            sample.label_frames = sample.label_frames + 1 if found.label == sample.label else 1
            sample.label = found.label
            if sample.frames % sample.interval == 0 and not self.folder.is_full:
                sample.crops.append((frame.index, self.folder.cut(frame.image, found.inner_box, frame.pixel_aspect)))
                if len(sample.crops) > self._per_track:
                    sample.crops, sample.interval = sample.crops[::2], 2 * sample.interval
            sample.frames += 1
        for kind, found in result.changes:
            if kind == "ended":
                self._flush(found.track)
                del self._parts[found.track]
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            for sample in self._samples.values():
                self._save(sample)
            self._saved_at = time.monotonic()

    def close(self) -> None:
        for track in list(self._samples):
            self._flush(track)

    def _sample_of(self, found: TrackedObject, result: Result) -> _Sample:
        """Returns the track's current sample. A new sample starts whenever the track shows a different object."""
        in_place = self._setups[result.frame.source].detector.traits.in_place
        now = appearance(result.frame.image, found.inner_box) if in_place else None
        if sample := self._samples.get(found.track):
            is_renamed = sample.label and found.label != sample.label and sample.label_frames >= SETTLED_FRAMES
            if is_renamed or (sample.appearance is not None and now is not None and differ(sample.appearance, now)):
                self._flush(found.track)
        if found.track not in self._samples:
            self._parts[found.track] += 1
            part = f"-{self._parts[found.track]}" * (self._parts[found.track] > 1)
            self._samples[found.track] = _Sample(f"{self._run}-track-{found.track}{part}", found.label, appearance=now)
        return self._samples[found.track]

    def _flush(self, track: int) -> None:
        if sample := self._samples.pop(track, None):
            self._save(sample)

    def _save(self, sample: _Sample) -> None:
        """Updates the folder to match the sample's current crops.

        Nothing is deleted from a folder that has reached its size limit.
        """
        label = self._label or sample.label or UNSORTED
        wanted = {(label, index): image for index, image in sample.crops}
        if not self._label and all(saved != label for saved, _ in sample.saved):
            self.folder.mark_guess(label, sample.name)
        for key in wanted.keys() - sample.saved.keys():
            if path := self.folder.save(wanted[key], label, sample.name, str(key[1])):
                sample.saved[key] = path
        for key in () if self.folder.is_full else sample.saved.keys() - wanted.keys():
            self.folder.withdraw(sample.saved.pop(key))
