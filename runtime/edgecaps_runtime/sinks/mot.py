"""A sink that writes tracks as MOTChallenge ground truth, for a person to correct in CVAT and edgecaps to read back."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.formats.mot import labels_path
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks.line_file import write_whole
from edgecaps_runtime.sinks.rotation import OldFile, unused
from edgecaps_runtime.system.files import replacing, set_aside, write_bytes
from edgecaps_runtime.types import UNKNOWN


def mot_files(path: Path) -> list[Path]:
    return [path] if _is_zip(path) else [path, labels_path(path)]


class MotWriter:
    """Writes each frame's rows at once, so that a kill loses none, and finally gives each track's rows its last label.

    A zip cannot be read until it is closed, so its rows wait in NAME.partial.txt.
    """

    def __init__(self, path: Path, source: int, classes: Sequence[str], old: OldFile = "rename") -> None:
        if any(name != "".join(name.splitlines()) for name in classes):
            raise UserError("--mot lists a class a line, and one of this model's has a line break. Rename it.")
        self._path = path
        self._source = source
        self._classes = classes
        self._old = old
        self._names = list(dict.fromkeys([*classes, UNKNOWN]))
        self._numbers = {name: number for number, name in enumerate(self._names, 1)}
        self._track_classes: dict[int, int] = {}
        self._rows: io.FileIO | None = None  # opened at the first frame, so that a failed start renames nothing

    def write(self, result: Result) -> None:
        if result.frame.source != self._source:
            return
        self._rows = self._rows or self._open()
        lines = []
        for found in result.objects:
            x1, y1, x2, y2 = found.box
            number = self._numbers[found.label or UNKNOWN]
            self._track_classes[found.track] = number
            lines.append(f"{result.frame.index + 1},{found.track},{x1},{y1},{x2 - x1},{y2 - y1},1,{number},1\n")
        write_whole(self._rows, "".join(lines).encode())

    def close(self) -> None:
        if not self._rows:
            return
        self._rows.close()
        rows = Path(str(self._rows.name))
        has_unknown = self._numbers[UNKNOWN] in self._track_classes.values()
        labels = _lines(self._names if has_unknown else self._classes)
        if not _is_zip(self._path):
            with replacing(rows) as temporary, temporary.open("wb") as file:
                file.writelines(self._relabelled(rows))
            write_bytes(labels_path(rows), labels)
            return
        with replacing(self._path) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
            with io.BufferedWriter(archive.open("gt/gt.txt", "w", force_zip64=True)) as truth:
                truth.writelines(self._relabelled(rows))
            archive.writestr("gt/labels.txt", labels)
        for partial in mot_files(rows):
            partial.unlink()

    def _open(self) -> io.FileIO:
        if self._old == "append":
            self._path = unused(self._path)
        if self._old != "overwrite":
            _set_aside_with_labels(self._path)
        rows = self._path
        if _is_zip(rows):
            rows = rows.with_suffix(".partial.txt")
            _set_aside_with_labels(rows)
        write_bytes(labels_path(rows), _lines(self._names))
        return io.FileIO(rows, "w")

    def _relabelled(self, rows: Path) -> Iterator[bytes]:
        with rows.open("rb") as file:
            for line in file:
                cells = line.split(b",")
                cells[7] = b"%d" % self._track_classes[int(cells[1])]
                yield b",".join(cells)


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _lines(names: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _set_aside_with_labels(path: Path) -> None:
    moved = set_aside(path)
    if not _is_zip(path) and labels_path(path).is_file():
        if moved:
            labels_path(path).replace(labels_path(moved))
        else:
            set_aside(labels_path(path))
