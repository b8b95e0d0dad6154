"""Temporary storage for data that may be larger than memory: arrays, and the contents of zip files."""

import atexit
import math
import shutil
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.images import is_junk
from edgecaps_runtime.system.machine import cache_folder
from edgecaps_runtime.types import Array

IN_MEMORY_BYTES = 2**30
MAX_BYTES = 2**40
MAX_ZIP_GIGABYTES = 100
_CHUNK_BYTES = 2**24


def allocate(shape: tuple[int, ...]) -> Array:
    """Allocates a uint8 array. A large array is mapped to a temporary file, which disappears with the array."""
    size = math.prod(shape)
    if size <= IN_MEMORY_BYTES:
        return np.empty(shape, np.uint8)
    folder = _folder_on_disk()
    if size > shutil.disk_usage(folder).free:
        raise UserError(f"The data needs {size / 2**30:.0f} GB in {folder}. Free some, or set EDGECAPS_CACHE.")
    with tempfile.TemporaryFile(dir=folder) as file:
        return np.memmap(file, np.uint8, "w+", shape=shape)


def read_stream(stream: IO[bytes], shape: tuple[int, ...], dtype: Any, available: int, path: Path) -> Array:
    """Reads an array in chunks, after checking the size that the header claims against the bytes `available`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    truncated = UserError(f"The header of {path} claims {size:,} bytes, more than the file holds. Copy it again.")
    if size > available:
        raise truncated
    if size > MAX_BYTES:
        raise UserError(f"{path} is past the limit of 1 TB. Split it.")
    raw = allocate((size,))
    for start in range(0, size, _CHUNK_BYTES):
        wanted = min(_CHUNK_BYTES, size - start)
        chunk = stream.read(wanted)
        if len(chunk) < wanted:
            raise truncated
        raw[start : start + wanted] = np.frombuffer(chunk, np.uint8)
    return np.asarray(raw.view(dtype)).reshape(shape)


def unpacked(path: Path) -> Path:
    """Unpacks a zip file into a folder, which lasts as long as this process because images are read lazily."""
    top = Path(_unpack(path.absolute(), path.stat().st_mtime_ns, _folder_on_disk()).name)
    inside = [entry for entry in top.iterdir() if not is_junk(entry.name)]
    holds_one_folder = len(inside) == 1 and inside[0].is_dir()
    return inside[0] if holds_one_folder else top


@cache
def _unpack(path: Path, modified: int, parent: Path) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix=f"{path.stem[:50]}-", dir=parent)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ZIP_GIGABYTES * 2**30:
                raise UserError(f"{path} is past the limit of {MAX_ZIP_GIGABYTES} GB unpacked. Unpack it yourself.")
            archive.extractall(folder.name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(f"{path} is damaged or locked ({error}). Export it again.") from error
    atexit.register(folder.cleanup)
    return folder


def _folder_on_disk() -> Path:
    folder = cache_folder()  # /tmp is often held in memory.
    folder.mkdir(parents=True, exist_ok=True)
    return folder
