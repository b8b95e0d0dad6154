"""Discovery of the videos that a FOOTAGE argument names, and of each video's ground truth."""

import logging
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgecaps.data.archives import unpacked
from edgecaps.data.footage.numbering import by_position
from edgecaps.data.formats.folders import subfolders
from edgecaps.data.formats.mot import Truth, read_names, read_truth
from edgecaps.text import read_text
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.formats.mot import labels_path
from edgecaps_runtime.imaging.images import is_junk, natural_order
from edgecaps_runtime.types import DEFAULT_FPS

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv"}
VIDEO_SUFFIXES |= {".m2ts", ".asf", ".h264", ".264", ".h265", ".265", ".hevc"}
TRUTH_ENDINGS = ".gt.txt", ".gt.zip", ".zip"
MAX_UNEXPORTED_FRAMES = 2  # Decoders differ by this much at the end of a video.
_GT = Path("gt/gt.txt")


@dataclass(frozen=True)
class Clip:
    name: str
    frames: Path  # a video, or a folder of images
    truth_file: Path
    labels_file: Path | None
    # This frame rate applies only when `frames` is a folder of images.
    fps: float = DEFAULT_FPS

    def truth(self) -> Truth:
        names = read_names(self.labels_file) if self.labels_file else None
        if not self.frames.is_dir():
            return read_truth(self.truth_file, names)
        return by_position(read_truth(self.truth_file, names, first=0), self.frames, self.truth_file)

    def check_length(self, truth: Truth, decoded: int, last: int | None) -> None:
        needed = min(max(truth.frames, default=-1) + 1, last or 2**63)
        if decoded < needed:
            raise UserError(
                f"{self.name} gave {decoded} frames, and its truth goes on to frame {needed}. Check that the video "
                f"is whole and is the one that was labelled, or use only what there is: --last {decoded}"
            )


def is_footage(path: Path) -> bool:
    if not path.is_dir():
        return path.is_file() and (is_video(path) or path.name.endswith("gt.txt") or _is_mot_zip(path))
    return _has_truth(path) or any((part / _GT).is_file() for part in subfolders(path))


def has_truth(footage: Path) -> bool:
    """Returns whether a path that passed `is_footage` has ground truth.

    `is_footage` accepts any video file, even if it has no ground truth.
    """
    return not is_video(footage) or footage.is_dir() or bool(truth_beside(footage)) or (footage.parent / _GT).is_file()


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
    elif (path / _GT).is_file():
        yield _sequence(str(path), path, None)
    else:
        files = _files(path)
        videos = [file for file in files if is_video(file)]
        if bare := [video.name for video in videos if not truth_beside(video)]:
            log.warning("%s: these have no truth beside them, and were left out: %s.", path, some(bare))
        used = {truth_beside(video): video for video in videos}
        for file in files:
            if file in used or file.name.endswith(".gt.txt") or _is_mot_zip(file):
                yield _from_file(used.get(file, file))
        yield from (_sequence(str(part), part, None) for part in subfolders(path) if (part / _GT).is_file())


def _from_file(path: Path) -> Clip:
    """Builds a clip from the path of either its video or its ground truth file."""
    videos = [path] if is_video(path) else [v for v in _files(path.parent) if is_video(v) and path in _truths_of(v)]
    video, truth = next(iter(videos), None), truth_beside(path) if is_video(path) else path
    if truth is None and video and (video.parent / _GT).is_file():
        return _sequence(str(video), video.parent, video)
    if truth is None:
        raise UserError(
            f"{path} has no truth beside it. Put MOTChallenge boxes in {path.stem}.gt.txt, or CVAT's MOT export in "
            f"{path.stem}.zip. To start from what edgecaps finds: edgecaps run --source {path} --mot tracks.zip. "
            f"To check only counts with eval, list the crossings in {path.stem}.counts.csv."
        )
    if truth.suffix == ".zip":
        return _sequence(str(video or truth), _unpack(truth), video)
    if video is None:
        raise UserError(f"{truth} has no video beside it. Add {truth.name.removesuffix('.gt.txt')}.mp4, or move it.")
    return Clip(str(video), video, truth, _first(labels_path(truth), truth.with_name("labels.txt")))


def _sequence(name: str, folder: Path, video: Path | None) -> Clip:
    """Builds a clip from a folder in MOTChallenge's layout, which CVAT also exports."""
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
    labels = _first(labels_path(folder / _GT), folder / "labels.txt", folder.parent / "labels.txt")
    return Clip(name, frames, folder / _GT, labels, (rate and float(rate[1])) or DEFAULT_FPS)


def _check_every_frame(video: Path, images: int, folder: Path) -> None:
    """CVAT numbers the frames of a task with a frame step or a later start by position, which is not the video's."""
    from edgecaps_runtime.sources.video_file import Header

    if (frames := Header.of(str(video)).frames) and frames - images > MAX_UNEXPORTED_FRAMES:
        truth = truth_beside(video) or folder
        raise UserError(
            f"{truth} has {images} images, and {video} has {frames} frames, so its boxes may belong to other frames. "
            f"To use its own images, move it away from the video and give {truth.name} itself."
        )


def _unpack(path: Path) -> Path:
    folder = unpacked(path)
    found = [
        file.parent.parent for file in folder.rglob(_GT.name) if file.match(str(_GT)) and "__MACOSX" not in file.parts
    ]
    if len(found) != 1:
        raise UserError(f"{path} holds {len(found)} files gt/gt.txt, not one. Unpack it, and give that folder.")
    return found[0]


def _has_truth(folder: Path) -> bool:
    return (folder / _GT).is_file() or any(folder.glob("*.gt.txt")) or any(map(_is_mot_zip, folder.glob("*.zip")))


def _files(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if path.is_file() and not is_junk(path.name)), key=natural_order)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _is_mot_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return path.suffix == ".zip" and any(name.endswith(_GT.as_posix()) for name in archive.namelist())
    except zipfile.BadZipFile:
        return path.name.endswith(".gt.zip")


def _truths_of(video: Path) -> list[Path]:
    return [video.with_name(video.stem + ending) for ending in TRUTH_ENDINGS]


def truth_beside(video: Path) -> Path | None:
    return _first(*_truths_of(video))


def _first(*paths: Path) -> Path | None:
    return next((path for path in paths if path.is_file()), None)
