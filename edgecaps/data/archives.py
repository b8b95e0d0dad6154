"""Unpacking of the zip files that labelling tools export."""

import atexit
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_junk
from edgecaps_runtime.system.machine import cache_folder

MAX_GIGABYTES = 100


def unpacked(path: Path) -> Path:
    """Unpacks a zip file and returns the folder with its contents.

    The folder lasts as long as this process, because images are read lazily.
    """
    top = Path(_unpack(path.absolute(), path.stat().st_mtime_ns, cache_folder()).name)
    inside = [entry for entry in top.iterdir() if not is_junk(entry.name)]
    # If the zip file holds nothing but one folder, that folder is returned.
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else top


@cache
def _unpack(path: Path, modified: int, parent: Path) -> tempfile.TemporaryDirectory[str]:
    # The user's cache folder is used because /tmp is often held in memory.
    parent.mkdir(parents=True, exist_ok=True)
    folder = tempfile.TemporaryDirectory(prefix=f"{path.stem[:50]}-", dir=parent)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_GIGABYTES * 2**30:
                raise UserError(f"{path} is past the limit of {MAX_GIGABYTES} GB unpacked. Unpack it yourself.")
            archive.extractall(folder.name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(f"{path} is damaged or locked ({error}). Export it again.") from error
    atexit.register(folder.cleanup)
    return folder
