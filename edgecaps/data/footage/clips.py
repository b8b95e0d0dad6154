"""Discovery of the videos that a FOOTAGE argument names, and of each video's ground truth."""

import logging
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgecaps.data.footage.numbering import by_position
from edgecaps.data.formats.folders import subfolders
from edgecaps.data.formats.mot import Truth, read_names, read_truth
from edgecaps.data.storage import unpacked
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.formats.mot import labels_path
from edgecaps_runtime.imaging.images import is_junk, natural_order
from edgecaps_runtime.sources.parse import is_video as is_video
from edgecaps_runtime.types import DEFAULT_FPS

log = logging.getLogger(__name__)

TRUTH_ENDINGS = ".gt.txt", ".gt.zip", ".zip"
MAX_UNEXPORTED_FRAMES = 2  # Decoders differ by this much at the end of a video.
_GT = Path("gt/gt.txt")


@dataclass(frozen=True)
class Clip:
    name: str
    frames: Path  # a video, or a folder of images
    truth_file: Path
    labels_file: Path | None
    fps: float = DEFAULT_FPS  # applies only to a folder of images

    def truth(self) -> Truth:
        names = read_names(self.labels_file) if self.labels_file else None
        if not self.frames.is_dir():
            return read_truth(self.truth_file, names)
        return by_position(read_truth(self.truth_file, names, first=0), self.frames, self.truth_file)

    def check_length(self, truth: Truth, decoded: int, last: int | None) -> None:
        needed = min(max(truth.frames, default=-1) + 1, 2**63 if last is None else last)
        if decoded < needed:
            raise UserError(
                f"{self.name} gave {decoded} frames, and its truth goes on to frame {needed}. Check that the video "
                f"is whole and is the one that was labelled, or use only what there is: --last {decoded}"
            )


def is_footage(path: Path) -> bool:
    """Any video file counts, even one without ground truth. `has_truth` tells those apart."""
    if not path.is_dir():
        return path.is_file() and (is_video(path) or path.name.endswith("gt.txt") or _is_mot_zip(path))
    if _is_sequence(path) or any(path.glob("*.gt.txt")) or any(map(_is_mot_zip, path.glob("*.zip"))):
        return True
    return any(map(_is_sequence, subfolders(path)))


def has_truth(footage: Path) -> bool:
    return not is_video(footage) or footage.is_dir() or bool(truth_beside(footage)) or _is_sequence(footage.parent)


def truth_beside(video: Path) -> Path | None:
    return _first_file(*_truths_of(video))


def videos_in(folder: Path) -> list[Path]:
    return list(filter(is_video, _files(folder)))


def open_footage(path: Path) -> list[Clip]:
    clips = list(_clips(path))
    if unnamed := [clip.name for clip in clips if clip.labels_file is None]:
        log.warning("There is no labels.txt for %s, so a class's number is its name.", some(unnamed))
    return clips


def _clips(path: Path) -> Iterator[Clip]:
    if path.name == _GT.name:
        path = path.absolute().parent.parent
    if path.is_file():
        yield _from_file(path)
    elif _is_sequence(path):
        yield _sequence(str(path), path, None)
    else:
        videos = videos_in(path)
        if bare := [video.name for video in videos if not truth_beside(video)]:
            log.warning("%s: these have no truth beside them, and were left out: %s.", path, some(bare))
        video_of = {truth_beside(video): video for video in videos}
        for file in _files(path):
            if file in video_of or file.name.endswith(".gt.txt") or _is_mot_zip(file):
                yield _from_file(video_of.get(file, file))
        for part in filter(_is_sequence, subfolders(path)):
            yield _sequence(str(part), part, None)


def _from_file(path: Path) -> Clip:
    """Builds a clip from the path of either its video or its ground truth file."""
    video: Path | None
    if is_video(path):
        video = path
        truth = truth_beside(path)
    else:
        video = next((other for other in videos_in(path.parent) if path in _truths_of(other)), None)
        truth = path
    if truth is None and _is_sequence(path.parent):
        return _sequence(str(path), path.parent, path)
    if truth is None:
        raise UserError(
            f"{path} has no truth beside it. Put MOTChallenge boxes in {path.stem}.gt.txt, or CVAT's MOT export in "
            f"{path.stem}.zip. To start from what edgecaps finds: edgecaps run --source {path} --mot tracks.zip. "
            f"To check only counts with eval, list the crossings in {path.stem}.counts.csv."
        )
    if truth.suffix == ".zip":
        return _sequence(str(video or truth), _sequence_in_zip(truth), video)
    if video is None:
        raise UserError(f"{truth} has no video beside it. Add {truth.name.removesuffix('.gt.txt')}.mp4, or move it.")
    return Clip(str(video), video, truth, _first_file(labels_path(truth), truth.with_name("labels.txt")))


def _is_sequence(folder: Path) -> bool:
    """A sequence is a folder in MOTChallenge's layout, which CVAT also exports."""
    return (folder / _GT).is_file()


def _sequence(name: str, folder: Path, video: Path | None) -> Clip:
    images = folder / "img1"
    count = len(_files(images)) if images.is_dir() else 0
    if video and count:
        _check_every_frame(video, count, folder)
    frames = video or (images if count else None)
    if frames is None:
        videos = videos_in(folder)
        if len(videos) != 1:
            raise UserError(
                f"{name} holds truth but no frames. Export it with its images, or put its one video there; "
                "a zip goes beside the video, under the same name."
            )
        frames = videos[0]
    info = folder / "seqinfo.ini"
    rate = re.search(r"(?im)^\s*framerate\s*=\s*(\d+\.?\d*)", read_text(info, 1)) if info.is_file() else None
    fps = float(rate[1]) if rate else 0
    labels = _first_file(labels_path(folder / _GT), folder / "labels.txt", folder.parent / "labels.txt")
    return Clip(name, frames, folder / _GT, labels, fps or DEFAULT_FPS)


def _check_every_frame(video: Path, images: int, folder: Path) -> None:
    """CVAT numbers the frames of a task with a frame step or a later start by position, which is not the video's."""
    from edgecaps_runtime.sources.video_file import Header

    frames = Header.of(str(video)).frames
    if frames and frames - images > MAX_UNEXPORTED_FRAMES:
        truth = truth_beside(video) or folder
        raise UserError(
            f"{truth} has {images} images, and {video} has {frames} frames, so its boxes may belong to other frames. "
            f"To use its own images, move it away from the video and give {truth.name} itself."
        )


def _sequence_in_zip(path: Path) -> Path:
    found = [file for file in unpacked(path).rglob(_GT.name) if file.match(str(_GT)) and "__MACOSX" not in file.parts]
    if len(found) != 1:
        raise UserError(f"{path} holds {len(found)} files gt/gt.txt, not one. Unpack it, and give that folder.")
    return found[0].parent.parent


def _files(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if path.is_file() and not is_junk(path.name)), key=natural_order)


def _is_mot_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return path.suffix == ".zip" and any(name.endswith(_GT.as_posix()) for name in archive.namelist())
    except zipfile.BadZipFile:
        return path.name.endswith(".gt.zip")


def _truths_of(video: Path) -> list[Path]:
    return [video.with_name(video.stem + ending) for ending in TRUTH_ENDINGS]


def _first_file(*paths: Path) -> Path | None:
    return next(filter(Path.is_file, paths), None)
