"""A few full-resolution crops of each track, as LABEL/TRACK/FRAME.png, which training reads as it is."""

import io
import json
import logging
import secrets
import time
from collections import Counter
from collections.abc import Sequence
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
from edgecaps_runtime.system import files
from edgecaps_runtime.types import Array, Box, Result, TrackedObject

log = logging.getLogger(__name__)

PLACE_KEY = "edgecaps.place"  # a PNG's text: the box, and the frame's width and height
BLOCK_BYTES = 4096  # a tiny file still takes this much of a disk
SETTLED_FRAMES = 30  # a label that lasted so long was no early mistake: the thing itself has changed


class CropFolder:
    """A folder of crops that share one framing, and that stops growing at a limit. It never deletes."""

    def __init__(self, folder: Path, framing: Framing, max_megabytes: float) -> None:
        files.check_writable(folder / FRAMING_FILE)
        sizes = [_on_disk(file.stat().st_size) for file in folder.rglob("*.png")]
        if sizes and read_framing(folder) not in (None, framing):
            raise UserError(f"The crops in {folder} were framed differently. Choose another folder.")
        self.path, self._framing = folder, framing
        self.saved, self.is_full = 0, False
        self._room = max_megabytes * 2**20 - sum(sizes)

    def cut(self, frame: Array, box: Box) -> Image.Image:
        image = full_size_crop(frame, box, self._framing)
        image.info[PLACE_KEY] = json.dumps([*map(round, box), *size_of(frame)])
        return image

    def save(self, image: Image.Image, *names: str) -> None:
        content, text = io.BytesIO(), PngImagePlugin.PngInfo()
        text.add_text(PLACE_KEY, image.info[PLACE_KEY])
        image.save(content, "PNG", pnginfo=text)
        self._room -= _on_disk(content.tell())
        if self._room >= 0:
            if not self.saved:
                files.write_json(self.path / FRAMING_FILE, {"format": FRAMING_FORMAT, **asdict(self._framing)})
            *parents, name = map(files.safe_name, names)
            files.write_bytes(self.path.joinpath(*parents, f"{name}.png"), content.getvalue())
            self.saved += 1
        elif not self.is_full:
            self.is_full = True
            log.warning("%s has reached its limit, and no more crops are saved. Raise --max-crops-mb.", self.path)


def _on_disk(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


@dataclass
class _Sample:
    """Crops spread evenly over a track of unknown length: when there are too many, every other one goes."""

    label: str | None
    crops: list[tuple[int, Image.Image]] = field(default_factory=list)
    frames: int = 0
    interval: int = 2
    label_frames: int = 0
    appearance: Array | None = None  # at its start, where a box can come to show another thing


class TrackCrops:
    def __init__(
        self, folder: CropFolder, setups: Sequence[CameraSetup], per_track: int = 6, label: str | None = None
    ) -> None:
        """With a `label`, all tracks go under it."""
        self.folder, self._setups, self._per_track, self._label = folder, setups, per_track, label
        self._samples: dict[int, _Sample] = {}
        self._parts = Counter[int]()  # of each track, that are saved
        self._run = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"  # track numbers start again each run

    def write(self, result: Result) -> None:
        for kind, found in result.changes:
            if kind == "ended":
                self._flush(found.track)
                del self._parts[found.track]
        for found in result.objects:
            if found.predicted:  # its place may show only the ground
                continue
            sample = self._sample_of(found, result)
            sample.label_frames = sample.label_frames + 1 if found.label == sample.label else 1
            sample.label = found.label
            if sample.frames % sample.interval == 0 and not self.folder.is_full:
                sample.crops.append((result.frame.index, self.folder.cut(result.frame.image, found.inner_box)))
                if len(sample.crops) > self._per_track:
                    sample.crops, sample.interval = sample.crops[::2], 2 * sample.interval
            sample.frames += 1

    def close(self) -> None:
        for track in list(self._samples):
            self._flush(track)

    def _sample_of(self, found: TrackedObject, result: Result) -> _Sample:
        """A new one whenever the track has come to show another thing."""
        in_place = self._setups[result.frame.source].detector.traits.in_place
        now = appearance(result.frame.image, found.inner_box) if in_place else None
        if sample := self._samples.get(found.track):
            is_renamed = sample.label and found.label != sample.label and sample.label_frames >= SETTLED_FRAMES
            if is_renamed or (sample.appearance is not None and now is not None and differ(sample.appearance, now)):
                self._flush(found.track)
        return self._samples.setdefault(found.track, _Sample(found.label, appearance=now))

    def _flush(self, track: int) -> None:
        if sample := self._samples.pop(track, None):
            self._parts[track] += 1
            name = f"{self._run}-track-{track}" + f"-{self._parts[track]}" * (self._parts[track] > 1)
            for index, image in sample.crops:
                self.folder.save(image, self._label or sample.label or UNSORTED, name, str(index))
