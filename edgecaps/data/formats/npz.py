"""NumPy's .npz files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps.data.formats.arrays import samples_from_arrays
from edgecaps.data.storage import read_stream
from edgecaps_calibration import sets
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.system.files import check_format
from edgecaps_runtime.types import Array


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
