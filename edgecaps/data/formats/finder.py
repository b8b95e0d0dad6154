"""Lookup of the images that a label file names. An export's paths often come from another machine."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from edgecaps.data.formats.folders import images_under
from edgecaps_runtime.errors import UserError

# Label Studio puts this prefix before the name of an uploaded file.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")


class ImageFinder:
    def __init__(self, labels: Path, *folders: Path) -> None:
        """Sets the `folders` that an image's path may be relative to.

        If the image is in none of them, the first folder and its subfolders are searched for a file whose path ends in
        the same way.
        """
        self._labels, self._folders = labels, folders or (labels.parent,)

    def __call__(self, written: str) -> Path:
        """Returns the image's path.

        A missing image keeps the path in the label file, and is reported when it is read.
        """
        spelt = written.strip().replace("\\", "/")
        spellings = dict.fromkeys([spelt, *(unicodedata.normalize(form, spelt) for form in ("NFC", "NFD"))])
        places = [folder / spelling for folder in self._folders for spelling in spellings]
        return next(filter(Path.is_file, places), None) or self._search(spelt) or places[0]

    def _search(self, spelt: str) -> Path | None:
        # This keeps only PATH from Label Studio's /data/local-files/?d=PATH, and strips the query from a signed URL.
        parts = _parts(re.sub(r"^[^?]*\?d=|\?.*", "", spelt))
        names = parts[-1:] + [unquote(name) for name in parts[-1:]] + [_UPLOAD_PREFIX.sub("", n) for n in parts[-1:]]
        if not (found := next((self._by_name[name] for name in names if name in self._by_name), None)):
            return None

        def shared_folders(image: Path) -> int:
            pairs = zip(_parts(image.as_posix())[-2::-1], parts[-2::-1], strict=False)
            return [*(own == other for own, other in pairs), False].index(False)

        best, *others = sorted(found, key=shared_folders, reverse=True)
        folder = parts[-2] if len(parts) > 1 else _name(self._folders[0])
        if folder != _name(best.parent) and folder in self._folders_with_images and Path(spelt).suffix:
            # The image is missing from the folder that its path names. For example, dogs/1.png must not be used in
            # place of a missing cats/1.png.
            return None
        if others and shared_folders(others[0]) == shared_folders(best):
            raise UserError(
                f"{self._labels} names {spelt}, which may be {best} or {others[0]}. Write its path in full."
            )
        return best

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        """Returns the images by file name, and also by name without the extension, which VOC may leave out."""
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
