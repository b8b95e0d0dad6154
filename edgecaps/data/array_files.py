"""Files that hold a whole data set as arrays: .npz, SVHN's .mat and IDX."""

import gzip
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, cast

import numpy as np

from edgecaps.data.arrays import samples_from_arrays
from edgecaps.data.dataset import Sample
from edgecaps.data.storage import read_stream
from edgecaps_calibration import sets
from edgecaps_runtime.arrays import Array
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.files import check_format

_MOST_DEFLATE_GAINS = 1032


def read_npz(path: Path) -> list[Sample]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            arrays = {
                name: _read_member(archive, members[name], path)
                for name in ("format", "images", "labels", "classes")
                if name in members
            }
        check_format(int(arrays.get("format", 0)), sets.FORMAT, path)
    except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError) as error:
        raise UserError(f"{path} is damaged or not an .npz file ({error}). Copy or save it again.") from error
    if "images" not in arrays:
        raise UserError(f"{path} holds {some(list(members))}. Save it with np.savez(file, images=..., labels=...).")
    return samples_from_arrays(path, arrays["images"], arrays.get("labels"), arrays.get("classes"))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> Array:
    with archive.open(member) as stream:
        npy = np.lib.format
        header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran, dtype = header(stream)
        if dtype.hasobject:
            raise UserError(
                f"{member.filename} in {path} is pickled, and edgecaps unpickles nothing. "
                "Save it as a plain array: numbers of one shape, or labels.astype(str)."
            )
        array = read_stream(stream, shape[::-1] if is_fortran else shape, dtype, member.file_size, path)
        return array.T if is_fortran else array


def read_mat(path: Path) -> list[Sample]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(path, variable_names=["X", "y"])
        images, labels = content["X"].transpose(3, 0, 1, 2), content["y"].ravel()
    except (MatReadError, ValueError, TypeError, IndexError, KeyError, NotImplementedError, OSError) as error:
        raise UserError(
            f"{path} is damaged, or lacks SVHN's X (height x width x 3 x N) and y. Use SVHN's cropped-digits files."
        ) from error
    return samples_from_arrays(path, images, labels % 10 if 1 <= labels.min() <= labels.max() <= 10 else labels)


def is_idx(path: Path) -> bool:
    return "idx3" in path.name or path.suffix == ".idx"


def read_idx(path: Path) -> list[Sample]:
    """The labels are in the file beside it that has `labels` and `idx1` for `images` and `idx3`."""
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
            available = path.stat().st_size * (_MOST_DEFLATE_GAINS if zipped else 1)
            return read_stream(stream, shape, np.uint8, available, path)
    except (struct.error, gzip.BadGzipFile, zlib.error, ValueError, EOFError) as error:
        raise UserError(f"{path} is damaged or not an IDX file ({error}). Download it again.") from error
