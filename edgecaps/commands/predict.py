"""`edgecaps predict`"""

from functools import partial
from typing import Annotated, Any

from edgecaps.commands.printing import print_json, print_result, print_table
from edgecaps.data.dataset import Dataset, Sample
from edgecaps.data.decode import decode
from edgecaps.data.formats.folders import images_under
from edgecaps.inference.recognizer import Recognizer
from edgecaps.options.base import (
    Backend,
    CommandOptions,
    File,
    Flag,
    Model,
    Several,
)
from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.imaging.images import read_image


class PredictOptions(CommandOptions):
    model: Model
    images: Annotated[
        Several[File], Flag("The image files to classify, or folders of images.", "IMAGE...", argument=True)
    ]
    backend: Backend = "auto"


def predict_files(options: PredictOptions) -> list[dict[str, Any]]:
    files = []
    for path in options.images:
        if not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
        if not (found := list(images_under(path)) if path.is_dir() else [path]):
            raise UserError(f"{path} holds no images. Give image files, or a folder that has some.")
        files += found
    dataset = Dataset("those given", [Sample(partial(read_image, file), str(file), None) for file in files])
    with Recognizer(options.model, options.backend) as recognizer:
        samples, (crops,) = decode(dataset, recognizer.crop_shape)
        predictions = recognizer.predict(crops)
    rows = [{"image": sample.name, **found._asdict()} for sample, found in zip(samples, predictions, strict=True)]
    if len(rows) < len(files):
        raise PartialResult(f"{len(files) - len(rows)} of the {len(files)} images cannot be read. Mend them.", rows)
    return rows


def command(options: PredictOptions) -> None:

    print_result(lambda: predict_files(options), print_json if options.as_json else _print_rows)


def _print_rows(rows: list[dict[str, Any]]) -> None:
    print_table(["image", "label", "score"], [[r["image"], r["label"], f"{r['score']:.3f}"] for r in rows], 2)
