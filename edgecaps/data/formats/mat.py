"""SVHN's .mat files."""

from pathlib import Path

from edgecaps.data.dataset import Sample
from edgecaps.data.formats.arrays import samples_from_arrays
from edgecaps_runtime.errors import UserError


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
