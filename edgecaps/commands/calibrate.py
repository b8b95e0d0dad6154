"""`edgecaps calibrate`, which saves a set of crops for INT8 calibration."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from edgecaps.commands.printing import print_json
from edgecaps.commands.process import prepare_opencv
from edgecaps.deploy.crops import sample_crops
from edgecaps.inference.recognizer import Recognizer
from edgecaps.options.base import CommandOptions, Data, File, Flag, Last, Model
from edgecaps.run_folder.folder import RunFolder
from edgecaps_calibration.sets import DEFAULT_COUNT, is_crop_set, warn_of_weaknesses
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable


class CalibrateOptions(CommandOptions):
    model: Model
    data: Data
    out: Annotated[File, Flag("The file to write the calibration set to.", "FILE.npz")]
    count: Annotated[int, Field(ge=1, le=100_000), Flag("How many crops to put in the set.")] = DEFAULT_COUNT
    seed: Annotated[int, Field(ge=0), Flag("The random seed for choosing the crops.")] = 0
    last: Last = None


def command(options: CalibrateOptions) -> None:
    """The crops are sampled from DATA, and are balanced across classes if DATA has labels. Give the file to `edgecaps
    export --calibration`.
    """
    prepare_opencv()
    out = options.out
    if out.suffix != ".npz" or out.resolve() == Path(options.data).resolve():
        raise UserError(f"Cannot write the set to {out}. Give --out a name of its own that ends in .npz.")
    if out.is_file() and out.stat().st_size and (not is_crop_set(out) or out == RunFolder(out.parent).held_out):
        raise UserError(f"{out} is no calibration set, and would be overwritten. Give --out another name.")
    check_writable(out)
    with Recognizer(options.model, "auto" if options.model.suffix == ".engine" else "onnxruntime") as recognizer:
        shape = recognizer.crop_shape
        crops = sample_crops(options.data, "train", recognizer.info, shape, options.count, options.seed, options.last)
        warn_of_weaknesses(crops, recognizer)
    crops.save(out)
    if options.as_json:
        print_json({"out": str(out), "count": len(crops), "labelled": crops.labels is not None})
    else:
        print(f"Wrote {len(crops)} crops to {out}")
