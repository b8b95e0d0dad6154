"""A few full-resolution crops of each track, as LABEL/TRACK/FRAME.png, which training reads as it is."""

import io
import logging
import secrets
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from PIL import Image

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.cropping import full_size_crop
from edgecaps_runtime.inference.metadata import FRAMING_FILE, FRAMING_FORMAT, UNSORTED, Framing, read_framing
from edgecaps_runtime.system import files
from edgecaps_runtime.types import Array, Box, Result

log = logging.getLogger(__name__)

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
        return full_size_crop(frame, box, self._framing)

    def save(self, image: Image.Image, *names: str) -> None:
        content = io.BytesIO()
        image.save(content, "PNG")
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


class TrackCrops:
    def __init__(self, folder: CropFolder, per_track: int = 6, label: str | None = None) -> None:
        """With a `label`, all tracks go under it."""
        self.folder, self._per_track, self._label = folder, per_track, label
        self._samples: dict[int, _Sample] = {}
        self._run = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"  # track numbers start again each run

    def write(self, result: Result) -> None:
        for kind, found in result.changes:
            if kind == "ended":
                self._flush(found.track)
        for found in result.objects:
            if found.predicted:  # its place may show only the ground
                continue
            sample = self._samples.get(found.track)
            if sample and sample.label and found.label != sample.label and sample.label_frames >= SETTLED_FRAMES:
                self._flush(found.track)
            sample = self._samples.setdefault(found.track, _Sample(found.label))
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

    def _flush(self, track: int) -> None:
        if sample := self._samples.pop(track, None):
            for index, image in sample.crops:
                self.folder.save(
                    image, self._label or sample.label or UNSORTED, f"{self._run}-track-{track}", str(index)
                )
