"""A sink that saves a few full-resolution crops of each track as LABEL/TRACK/FRAME.png, which training can read."""

import io
import json
import logging
import math
import secrets
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from PIL import Image, PngImagePlugin

from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.cropping import full_size_crop
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.imaging.likeness import appearance, differ
from edgecaps_runtime.inference.metadata import FRAMING_FILE, FRAMING_FORMAT, UNSORTED, read_framing
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.guesses import mark_guesses
from edgecaps_runtime.system import files
from edgecaps_runtime.types import Array, Box, TrackedObject

log = logging.getLogger(__name__)

PLACE_KEY = "edgecaps.place"  # This PNG text chunk holds the box, and the frame's width and height.
BLOCK_BYTES = 4096  # Even a tiny file takes up this much disk space.
# The crops of tracks that have not ended are saved at this interval, so that a kill loses few of them.
SAVE_SECONDS = 1.0
# If a label changes after lasting this many frames, the object itself is taken to have changed. A label that changes
# sooner is taken to have been a mistake.
SETTLED_FRAMES = 30


class CropFolder:
    """A folder of crops that are all cut with the same `Framing` settings, such as margin and aspect ratio.

    The folder stops growing at a size limit. Older crops are not deleted to make room.
    """

    def __init__(self, folder: Path, framing: Framing, max_megabytes: float) -> None:
        files.check_writable(folder / FRAMING_FILE)
        sizes = [_on_disk(file.stat().st_size) for file in folder.rglob("*.png")]
        if sizes and read_framing(folder) not in (None, framing):
            raise UserError(f"The crops in {folder} were framed differently. Choose another folder.")
        self.path, self._framing = folder, framing
        self.saved, self.is_full = 0, False
        self._room = max_megabytes * 2**20 - sum(sizes)

    def cut(self, frame: Array, box: Box, pixel_aspect: float = 1.0) -> Image.Image:
        image = full_size_crop(frame, box, self._framing, pixel_aspect)
        image.info[PLACE_KEY] = json.dumps([*map(round, box), *size_of(frame)])
        return image

    def save(self, image: Image.Image, *names: str) -> Path | None:
        content, text = io.BytesIO(), PngImagePlugin.PngInfo()
        text.add_text(PLACE_KEY, image.info[PLACE_KEY])
        image.save(content, "PNG", pnginfo=text)
        if self.is_full or self._room < _on_disk(content.tell()):
            if not self.is_full:
                log.warning("%s has reached its limit, and no more crops are saved. Raise --max-crops-mb.", self.path)
            self.is_full = True
            return None
        if not self.saved:
            files.write_json(self.path / FRAMING_FILE, {"format": FRAMING_FORMAT, **asdict(self._framing)})
        *parents, name = map(files.safe_name, names)
        files.write_bytes(path := self.path.joinpath(*parents, f"{name}.png"), content.getvalue())
        self.saved, self._room = self.saved + 1, self._room - _on_disk(content.tell())
        return path

    def mark_guess(self, label: str, track: str) -> None:
        """Records that a model, and not a person, chose the class `label` for a track that is about to be saved."""
        if label != UNSORTED and not self.is_full:
            mark_guesses(self.path, {f"{files.safe_name(label)}/{files.safe_name(track)}": True})

    def withdraw(self, crop: Path) -> None:
        """Deletes a crop that `save` wrote, and any folders that become empty.

        A crop that someone has moved elsewhere since then is not deleted.
        """
        with suppress(OSError):
            size = crop.stat().st_size
            crop.unlink()
            self.saved, self._room = self.saved - 1, self._room + _on_disk(size)
            crop.parent.rmdir()
            crop.parent.parent.rmdir()


def _on_disk(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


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
