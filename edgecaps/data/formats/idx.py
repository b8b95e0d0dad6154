"""MNIST's IDX files."""

import gzip
import struct
import zlib
from pathlib import Path
from typing import IO, cast

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps.data.formats.arrays import samples_from_arrays
from edgecaps.data.storage import read_stream
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array

_MAX_DEFLATE_RATIO = 1032


def is_idx(path: Path) -> bool:
    return "idx3" in path.name or path.suffix == ".idx"


def read_idx(path: Path) -> list[Sample]:
    """Reads an IDX images file and its labels.

    The labels are in the file beside it whose name has `labels` in place of `images`, and `idx1` in place of `idx3`.
    """
    beside = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    labels = _read_idx_array(beside) if beside != path and beside.exists() else None
    return samples_from_arrays(path, _read_idx_array(path), labels)


def _read_idx_array(path: Path) -> Array:
    zipped = path.suffix == ".gz"
    try:
        with cast(IO[bytes], gzip.open(path)) if zipped else path.open("rb") as stream:
            zeros, kind, rank = struct.unpack(">HBB", stream.read(4))
            if zeros or kind != 0x08:
                raise ValueError("its values are not unsigned bytes")
            shape = struct.unpack(f">{rank}I", stream.read(4 * rank))
            available = path.stat().st_size * (_MAX_DEFLATE_RATIO if zipped else 1)
            return read_stream(stream, shape, np.uint8, available, path)
    except (struct.error, gzip.BadGzipFile, zlib.error, ValueError, EOFError) as error:
        raise UserError(f"{path} is damaged or not an IDX file ({error}). Download it again.") from error
