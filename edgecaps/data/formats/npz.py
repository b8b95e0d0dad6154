"""NumPy's .npz files."""

import logging
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps.data.formats.arrays import samples_from_arrays
from edgecaps.data.storage import read_stream
from edgecaps_calibration import sets
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.system.files import check_format
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)


def read_npz(path: Path) -> list[Sample]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            arrays = {
                name: _read_member(archive, members[name], path)
                for name in ("format", "images", "labels", "classes", "groups")
                if name in members and (name != "groups" or not _is_pickled(archive, members[name], path))
            }
        check_format(int(arrays.get("format", 0)), sets.FORMAT, path)
    except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError) as error:
        raise UserError(f"{path} is damaged or not an .npz file ({error}). Copy or save it again.") from error
    if "images" not in arrays:
        raise UserError(f"{path} holds {some(list(members))}. Save it with np.savez(file, images=..., labels=...).")
    samples = samples_from_arrays(path, arrays["images"], arrays.get("labels"), arrays.get("classes"))
    if (groups := arrays.get("groups")) is None:
        return samples
    if groups.size != len(samples):
        raise UserError(f"{path} has {len(samples)} images and {groups.size} groups. Give each image its group.")
    return [sample._replace(group=str(group)) for sample, group in zip(samples, groups.ravel().tolist(), strict=True)]


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, Any]:
    npy = np.lib.format
    return (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(stream)


def _is_pickled(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> bool:
    with archive.open(member) as stream:
        if is_pickled := bool(_header(stream)[2].hasobject):
            log.warning("%s in %s is pickled, and was left out. Save it with .astype(str).", member.filename, path)
    return is_pickled


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> Array:
    with archive.open(member) as stream:
        shape, is_fortran, dtype = _header(stream)
        if dtype.hasobject:
            raise UserError(
                f"{member.filename} in {path} is pickled, and edgecaps unpickles nothing. "
                "Save it as a plain array: numbers of one shape, or labels.astype(str)."
            )
        array = read_stream(stream, shape[::-1] if is_fortran else shape, dtype, member.file_size, path)
        return array.T if is_fortran else array
