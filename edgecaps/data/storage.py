"""Arrays that may be larger than memory."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.machine import cache_folder
from edgecaps_runtime.types import Array

IN_MEMORY_BYTES = 2**30
MAX_BYTES = 2**40
_CHUNK_BYTES = 2**24


def allocate(shape: tuple[int, ...]) -> Array:
    """Allocates a uint8 array. A large array is mapped to a temporary file, which disappears with the array."""
    size = math.prod(shape)
    if size <= IN_MEMORY_BYTES:
        return np.empty(shape, np.uint8)
    # The user's cache folder is used because /tmp is often held in memory.
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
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
        if len(chunk := stream.read(wanted)) < wanted:
            raise truncated
        raw[start : start + wanted] = np.frombuffer(chunk, np.uint8)
    return np.asarray(raw.view(dtype)).reshape(shape)
