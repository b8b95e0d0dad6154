"""`edgecaps calibrate`"""

import logging
from pathlib import Path
from typing import Annotated

from pydantic import Field

from edgecaps.commands.printing import print_json
from edgecaps.commands.process import prepare_opencv
from edgecaps.data.decode import crop_set
from edgecaps.data.load import load_data
from edgecaps.deploy.recognizer import warn_of_weaknesses
from edgecaps.inference.recognizer import Recognizer
from edgecaps.options.base import (
    CommandOptions,
    Data,
    File,
    Flag,
    Last,
    Model,
)
from edgecaps.run_folder.folder import RunFolder
from edgecaps_calibration.sets import DEFAULT_COUNT, CropSet, is_crop_set
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)


class CalibrateOptions(CommandOptions):
    model: Model
    data: Data
    out: Annotated[File, Flag("The file to write the calibration set to.", "FILE.npz")]
    count: Annotated[int, Field(ge=1, le=100_000), Flag("How many crops to put in the set.")] = DEFAULT_COUNT
    seed: Annotated[int, Field(ge=0), Flag("The random seed for choosing the crops.")] = 0
    last: Last = None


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


def command(options: CalibrateOptions) -> None:
    """The crops are sampled from DATA, and are balanced across classes if DATA has labels. Give the file to `edgecaps
    export --calibration`.
    """

    prepare_opencv()
    drawn = draw_calibration_set(options)
    if options.as_json:
        print_json({"out": str(options.out), "count": len(drawn), "labelled": drawn.labels is not None})
    else:
        print(f"Wrote {len(drawn)} crops to {options.out}")
