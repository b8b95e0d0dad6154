"""NumPy's .npz files."""

import logging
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

log = logging.getLogger(__name__)


def read_npz(path: Path) -> list[Sample]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            arrays = _read_arrays(archive, members, path)
        check_format(int(arrays.get("format", 0)), sets.FORMAT, path)
    except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError) as error:
        raise UserError(f"{path} is damaged or not an .npz file ({error}). Copy or save it again.") from error
    if "images" not in arrays:
        raise UserError(f"{path} holds {some(list(members))}. Save it with np.savez(file, images=..., labels=...).")
    samples = samples_from_arrays(path, arrays["images"], arrays.get("labels"), arrays.get("classes"))
    groups = arrays.get("groups")
    if groups is None:
        return samples
    if groups.size != len(samples):
        raise UserError(f"{path} has {len(samples)} images and {groups.size} groups. Give each image its group.")
    return [sample._replace(group=str(group)) for sample, group in zip(samples, groups.ravel().tolist(), strict=True)]


def _read_arrays(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], path: Path) -> dict[str, Array]:
    npy = np.lib.format
    arrays: dict[str, Array] = {}
    for name in "format", "images", "labels", "classes", "groups":
        if name not in members:
            continue
        member = members[name]
        with archive.open(member) as stream:
            read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
            shape, is_fortran, dtype = read_header(stream)
            if not dtype.hasobject:
                array = read_stream(stream, shape[::-1] if is_fortran else shape, dtype, member.file_size, path)
                arrays[name] = array.T if is_fortran else array
            elif name == "groups":
                log.warning("%s in %s is pickled, and was left out. Save it with .astype(str).", member.filename, path)
            else:
                raise UserError(
                    f"{member.filename} in {path} is pickled, and edgecaps unpickles nothing. "
                    "Save it as a plain array: numbers of one shape, or labels.astype(str)."
                )
    return arrays
