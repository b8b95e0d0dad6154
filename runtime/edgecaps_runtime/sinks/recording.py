"""The annotated video."""

import errno
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2

from edgecaps_runtime.analytics.zones import Zone
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.drawing import annotate
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, Result, Size

CODECS = {".mp4": ("avc1", "mp4v"), ".mkv": ("avc1", "mp4v"), ".mov": ("avc1", "mp4v"), ".avi": ("MJPG",)}
SPARE_BYTES = 64 * 2**20  # a video does not play without the index that is written when it is closed


def checked_video_name(path: Path) -> Path:
    if path.suffix.lower() not in CODECS:
        raise UserError(f"Cannot record to {path}. End its name with one of: {', '.join(CODECS)}")
    return path


def open_writer(path: Path, fps: float, size: Size) -> cv2.VideoWriter:
    for codec in CODECS[path.suffix.lower()]:  # pip's OpenCV has no H.264 encoder
        writer = cv2.VideoWriter(str(path.absolute()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), fps, size)
        if writer.isOpened():
            return writer
    raise UserError(f"This OpenCV cannot write {path}. Check the folder, or try a name that ends in .avi.")


@dataclass
class _Video:
    writer: cv2.VideoWriter
    size: Size
    last_index: int


class Recording:
    def __init__(self, paths: Sequence[Path], zones: Sequence[Zone] = ()) -> None:
        self._paths, self._zones = paths, zones
        self._videos: dict[int, _Video] = {}

    def write(self, result: Result) -> None:
        if result.closing:
            return
        frame, picture = result.frame, annotate(result, self._zones)
        path = self._paths[frame.source]
        if shutil.disk_usage(path.parent).free < SPARE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if frame.source not in self._videos:
            size = Size(*(side + side % 2 for side in size_of(picture)))  # encoders want even sides
            self._videos[frame.source] = _Video(open_writer(path, frame.fps, size), size, frame.index - 1)
        video = self._videos[frame.source]
        picture = _fitted(picture, video.size)
        for _ in range(min(frame.index - video.last_index, 4)):  # standing in for dropped frames keeps the pace
            video.writer.write(picture)
        video.last_index = frame.index

    def close(self) -> None:
        for video in self._videos.values():
            video.writer.release()


def _fitted(picture: Array, size: Size) -> Array:
    """A video has one size, and a camera may come back with another."""
    return picture if size_of(picture) == size else cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
