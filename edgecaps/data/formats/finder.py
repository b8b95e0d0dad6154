"""Lookup of the images that a label file names. An export's paths often come from another machine."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from edgecaps.data.formats.folders import images_under
from edgecaps_runtime.errors import UserError

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts it before the name of an uploaded file.


class ImageFinder:
    def __init__(self, labels: Path, *folders: Path) -> None:
        """Paths are tried in each of the `folders`. Then the first is searched for a path with the same end."""
        self._labels = labels
        self._folders = folders or (labels.parent,)

    def __call__(self, written: str) -> Path:
        """A missing image keeps the path in the label file, and is reported when it is read."""
        spelt = written.strip().replace("\\", "/")
        spellings = dict.fromkeys([spelt, unicodedata.normalize("NFC", spelt), unicodedata.normalize("NFD", spelt)])
        paths = [folder / spelling for folder in self._folders for spelling in spellings]
        return next(filter(Path.is_file, paths), None) or self._search(spelt) or paths[0]

    def _search(self, spelt: str) -> Path | None:
        # Only PATH is kept of Label Studio's /data/local-files/?d=PATH, and a signed URL loses its query.
        parts = _parts(re.sub(r"^[^?]*\?d=|\?.*", "", spelt))
        if not parts:
            return None
        names = parts[-1], unquote(parts[-1]), _UPLOAD_PREFIX.sub("", parts[-1])
        found = next((self._by_name[name] for name in names if name in self._by_name), None)
        if not found:
            return None

        def shared_folders(image: Path) -> int:
            """Counts the folders, upwards from the image, that its path shares with the written one."""
            pairs = zip(_parts(image.as_posix())[-2::-1], parts[-2::-1], strict=False)
            matches = [own == written for own, written in pairs]
            return len(matches) if all(matches) else matches.index(False)

        best, *others = sorted(found, key=shared_folders, reverse=True)
        folder = parts[-2] if len(parts) > 1 else _name(self._folders[0])
        if folder != _name(best.parent) and folder in self._folders_with_images and Path(spelt).suffix:
            return None  # dogs/1.png must not stand in for a missing cats/1.png.
        if others and shared_folders(others[0]) == shared_folders(best):
            raise UserError(
                f"{self._labels} names {spelt}, which may be {best} or {others[0]}. Write its path in full."
            )
        return best

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        """The images by file name, and also by name without the extension, which VOC may leave out."""
        images = defaultdict(list)
        for image in images_under(self._folders[0]):
            for name in image.name, image.stem:
                images[_parts(name)[-1]].append(image)
        return images

    @cached_property
    def _folders_with_images(self) -> set[str]:
        return set(map(_name, {image.parent for images in self._by_name.values() for image in images}))


def _name(folder: Path) -> str:
    return "".join(_parts(folder.absolute().name))


def _parts(path: str) -> list[str]:
    return [part for part in unicodedata.normalize("NFC", path).casefold().split("/") if part]
