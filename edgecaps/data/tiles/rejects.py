"""Recognition of objects like those that the user marked as unwanted in a folder of crops from `edgecaps collect`."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from edgecaps.data.load import FOOTAGE_FRAMING, load_data
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.cropping import full_size_crop
from edgecaps_runtime.imaging.images import shrink
from edgecaps_runtime.types import Array, Box, Frame, Shape

THUMBNAIL = Shape(3, 6, 6)
SIZE_WEIGHT = 2.0  # Doubling a crop's size then counts as much as brightening it by an eighth of the range.
MAX_CROPS = 5000


class Rejects:
    """The nearest neighbour is classifier enough, because the crops come from the same camera and detector."""

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        crops = load_data(folder, "train", labelled=False)
        rejected = [sample for sample in crops.samples if sample.label in names]
        others = [sample for sample in crops.samples if sample.label not in names]
        # Crops without a label count as wanted only if all the labelled crops are rejected.
        kept = [sample for sample in others if sample.label] or others
        if not rejected or not kept:
            raise UserError(
                f"{folder} needs both crops that are wanted and crops that are not. "
                f"Move the unwanted into its folder {' or '.join(names)}, or name their class with --reject."
            )
        rejected = rejected[:: len(rejected) // MAX_CROPS + 1]
        kept = kept[:: len(kept) // MAX_CROPS + 1]
        self._tree = KDTree([_features(sample.read()) for sample in rejected + kept])
        self._rejected_count = len(rejected)
        self._framing = crops.framing or FOOTAGE_FRAMING

    def hold(self, frame: Frame, box: Box) -> bool:
        crop = full_size_crop(frame.image, box, self._framing, frame.pixel_aspect)
        _, nearest = self._tree.query(_features(np.asarray(crop)))
        return bool(nearest < self._rejected_count)


def _features(crop: Array) -> Array:
    return np.append(shrink(crop, THUMBNAIL) / 255, SIZE_WEIGHT * np.log(max(crop.shape[:2])))
