"""`edgecaps enroll`, which adds or removes a model's classes without training."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import onnx

from edgecaps.commands.printing import print_json
from edgecaps.data.dataset import class_name
from edgecaps.data.decode import crop_set
from edgecaps.data.load import load_data
from edgecaps.options.base import CommandOptions, DataName, File, Flag, Several, Text
from edgecaps.protected import check_model_output
from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.search import model_path
from edgecaps_calibration.sets import CropSet
from edgecaps_export import enrolment
from edgecaps_export.graphs import info_of, load_graph, shape_of
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable, set_aside, write_bytes


class EnrollOptions(CommandOptions):
    model: Annotated[
        File,
        Flag(
            "A run folder or .onnx file, in any precision, that was trained with --head arcface.",
            "MODEL",
            argument=True,
        ),
    ]
    data: Annotated[
        DataName | None,
        Flag(
            "A few labelled images of each class to add, such as a folder with one subfolder for each class.",
            "DATA",
            argument=True,
        ),
    ] = None
    out: Annotated[File, Flag("The file to write the new model to.", "FILE.onnx")]
    remove: Annotated[
        Several[Text], Flag("Remove this class from the model. Repeat the flag for several classes.", "NAME")
    ] = []
    name: Annotated[Text | None, Flag("Add all images in DATA as one class with this name.")] = None


def enroll(model: str | Path, data: str | Path | None = None, **options: Any) -> tuple[str, ...]:
    """Writes a copy of an arcface model to `out`, with the classes of `data` added, and returns the copy's classes.

    With `name`, all of `data` is added as one class of that name.
    """
    return _enroll(EnrollOptions.parse(model=model, data=data, **options))


def _enroll(options: EnrollOptions) -> tuple[str, ...]:
    out = options.out
    source = model_path(options.model)
    model = load_graph(source)
    enrolment.check_enrollable(model)
    if options.data is None and not options.remove:
        raise UserError("There is nothing to do. Give a folder with a folder of images for each newcomer, or --remove.")
    run = RunFolder(out.parent)
    if out.suffix != ".onnx" or (out == run.model and run.weights.exists()):
        raise UserError(f"Cannot write the model to {out}. Give --out an .onnx name other than a run's own model.onnx.")
    check_model_output(out, source)
    check_writable(out)
    newcomers = None if options.data is None else _newcomers(options.data, options.name, model)
    edited = enrolment.enroll(model, newcomers, [class_name(name) for name in options.remove])
    classes = info_of(edited).classes
    if out.is_file() and set(info_of(load_graph(out)).classes) - {*info_of(model).classes, *classes}:
        set_aside(out)  # It has enrolled classes that the new model lacks.
    write_bytes(out, edited.SerializeToString())
    return classes


def _newcomers(data: str, name: str | None, model: onnx.ModelProto) -> CropSet:
    info = info_of(model)
    dataset = load_data(data, "train", labelled=not name, framing=info.framing, frames=info.frames)
    if name:
        dataset = replace(dataset, samples=[sample._replace(label=class_name(name)) for sample in dataset.samples])
    return crop_set(dataset, shape_of(model))


def command(options: EnrollOptions) -> None:
    """The model must have been trained with --head arcface. A few images of each new class are enough."""
    classes = _enroll(options)
    if options.as_json:
        print_json({"model": str(options.out), "classes": classes})
    else:
        print(f"Wrote {options.out}, with {len(classes)} classes")
