"""Tracks as MOTChallenge truth, for a person to correct in CVAT and for edgecaps to read back."""

import io
import zipfile
from array import array
from collections.abc import Sequence
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.sinks.rotation import unused
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import UNKNOWN, Result

_FIELDS = 6  # frame, track, left, top, width, height


def labels_path(truth: Path) -> Path:
    """NAME.labels.txt for NAME.gt.txt or NAME.txt, and labels.txt for MOTChallenge's own gt.txt."""
    name = "" if truth.name == "gt.txt" else truth.stem.removesuffix(".gt") + "."
    return truth.with_name(f"{name}labels.txt")


def mot_files(path: Path) -> list[Path]:
    return [path] if path.suffix.lower() == ".zip" else [path, labels_path(path)]


class MotWriter:
    """Written at the end, because a track has one class, and its last label is the best."""

    def __init__(self, path: Path, source: int, classes: Sequence[str], *, keeps: bool = False) -> None:
        """With `keeps`, a file that is there already stays, and the new one gets a timed name."""
        if not keeps and path.exists() and (path.name.endswith((".gt.txt", ".gt.zip")) or path.name == "gt.txt"):
            raise UserError(f"{path} may be truth that someone has corrected. Move it, or give --mot another name.")
        if any(name != "".join(name.splitlines()) for name in classes):
            raise UserError("--mot lists a class a line, and one of this model's has a line break. Rename it.")
        self._path, self._source, self._classes, self._keeps = path, source, classes, keeps
        self._rows = array("i")
        self._labels: dict[int, str] = {}
        self._has_begun = False  # a run that cannot start replaces nothing

    def write(self, result: Result) -> None:
        if result.frame.source != self._source:
            return
        self._has_begun = True
        for found in result.objects:
            x1, y1, x2, y2 = found.box
            self._rows.extend((result.frame.index + 1, found.track, x1, y1, x2 - x1, y2 - y1))
            self._labels[found.track] = found.label or self._labels.get(found.track, UNKNOWN)

    def close(self) -> None:
        if not self._has_begun:
            return
        self._path = unused(self._path) if self._keeps else self._path
        names = dict.fromkeys([*self._classes, *self._labels.values()])
        numbers = {name: number for number, name in enumerate(names, 1)}
        rows = zip(*[iter(self._rows)] * _FIELDS, strict=True)
        truth = "".join(f"{','.join(map(str, row))},1,{numbers[self._labels[row[1]]]},1\n" for row in rows).encode()
        labels = "".join(f"{name}\n" for name in numbers).encode()
        if self._path.suffix.lower() != ".zip":
            write_bytes(labels_path(self._path), labels)
            write_bytes(self._path, truth)
            return
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("gt/gt.txt", truth)
            archive.writestr("gt/labels.txt", labels)
        write_bytes(self._path, content.getvalue())
