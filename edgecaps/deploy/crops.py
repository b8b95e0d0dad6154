"""The choice of the crops that calibrate INT8, and of those that the accuracy gate judges."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from edgecaps.data.dataset import Purpose
from edgecaps.data.decode import crop_set
from edgecaps.data.load import load_data
from edgecaps.options.export import ExportOptions
from edgecaps.run_folder.folder import RunFolder
from edgecaps_calibration.sets import CropSet, is_crop_set, warn_of_weaknesses
from edgecaps_export.graphs import info_of, on_cpu, shape_of
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.metadata import ModelInfo
from edgecaps_runtime.types import Shape

MAX_CALIBRATION = 2048
MAX_HELD_OUT = 10_000


class ChosenCrops(NamedTuple):
    calibration: CropSet | None
    held_out: CropSet | None  # for the gate, and without any of the calibration crops
    is_unseen: bool  # Training never saw the gate's crops.


def sample_crops(
    data: str | Path,
    purpose: Purpose,
    info: ModelInfo,
    shape: Shape,
    count: int,
    seed: int = 0,
    last: int | None = None,
) -> CropSet:
    """Returns a class-balanced sample of `data`, cut as the model's training crops were, and at all of its sizes."""
    dataset = load_data(data, purpose, labelled=False, last=last, framing=info.framing, frames=shape.frames)
    crops = crop_set(dataset, shape, count, seed)
    return crops if is_crop_set(Path(data)) else crops.at_sizes(info.sizes(shape), shape)


def choose_crops(model: onnx.ModelProto, source: Path, options: ExportOptions, *, calibrates: bool) -> ChosenCrops:
    run = RunFolder(source.parent)
    held_out, is_unseen = _for_the_gate(model, run, options.val)
    if not calibrates:
        return ChosenCrops(None, held_out, is_unseen)
    if not options.calibration and not run.calibration.exists():
        raise UserError(
            f"INT8 needs calibration crops, and {source} is not in its run folder. "
            "Add --calibration DATA: some hundred crops, which need no labels."
        )
    data = options.calibration or run.calibration
    calibration = sample_crops(data, "train", info_of(model), shape_of(model), MAX_CALIBRATION)
    if held_out is None and len(calibration) >= 10:
        is_held = np.random.default_rng(0).permutation(len(calibration)) < len(calibration) // 4
        held_out = CropSet(calibration.crops[is_held])
        calibration = calibration[~is_held]
        is_unseen = Path(data).resolve() != run.calibration.resolve()
    warn_of_weaknesses(calibration, on_cpu(model))
    return ChosenCrops(calibration, held_out.without(calibration) if held_out else None, is_unseen)


def _for_the_gate(model: onnx.ModelProto, run: RunFolder, val: str | None) -> tuple[CropSet | None, bool]:
    """Returns the crops, and whether training never saw them."""
    learnt_held_out = not val and run.record.exists() and run.read_record().get("learnt_held_out", False)
    is_unseen = bool(val) or (run.held_out.exists() and not learnt_held_out)
    data = val or next((path for path in (run.held_out, run.refitted) if path.exists()), None)
    if not data:
        return None, False
    crops = sample_crops(data, "test", info_of(model), shape_of(model), MAX_HELD_OUT)
    if not is_unseen or crops.labels is None:
        return CropSet(crops.crops), is_unseen
    classes = info_of(model).classes
    known = crops[np.isin(crops.labels, classes)]
    if val and not known:
        raise UserError(f"No label of {val} is among the model's classes, {some(list(classes))}. Check --val.")
    return known or None, True
