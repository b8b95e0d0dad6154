"""The implementation of `calibrate`, which samples a set of crops for a model's INT8 calibration."""

import logging
from pathlib import Path

from edgecaps.api.recognizer import Recognizer
from edgecaps.config.models import CalibrateOptions
from edgecaps.data.decode import crop_set
from edgecaps.data.load import load_data
from edgecaps.run_folder import RunFolder
from edgecaps_calibration.sets import CropSet, is_crop_set, weaknesses
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import recognizer
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)


def draw_calibration_set(options: CalibrateOptions) -> CropSet:
    model, data, out = options.model, options.data, options.out
    if out.suffix != ".npz" or out.resolve() == Path(data).resolve():
        raise UserError(f"Cannot write the set to {out}. Give --out a name of its own that ends in .npz.")
    if out.is_file() and out.stat().st_size and (not is_crop_set(out) or out == RunFolder(out.parent).held_out):
        raise UserError(f"{out} is no calibration set, and would be overwritten. Give --out another name.")
    check_writable(out)
    with Recognizer(model, "auto" if model.suffix == ".engine" else "onnxruntime") as opened:
        info = opened.info
        dataset = load_data(data, "train", labelled=False, last=options.last, framing=info.framing, frames=info.frames)
        drawn = crop_set(dataset, opened.crop_shape, options.count, options.seed).at_sizes(
            opened.sizes, opened.crop_shape
        )
        warn_of_weaknesses(drawn, opened)
    drawn.save(out)
    return drawn


def warn_of_weaknesses(calibration: CropSet, model: recognizer.Recognizer) -> None:
    for weakness in weaknesses(calibration, model.scores(calibration.crops).argmax(axis=1), len(model.classes)):
        log.warning("%s", weakness)
