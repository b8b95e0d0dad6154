"""`edgecaps predict`: classifies image files, which are decoded as `eval` decodes a data set."""

from functools import partial
from typing import Annotated, Any

from edgecaps.commands.printing import print_json, print_result, print_table
from edgecaps.data.dataset import Dataset, Sample
from edgecaps.data.decode import decode
from edgecaps.data.formats.folders import images_under
from edgecaps.inference.recognizer import Recognizer
from edgecaps.options.base import Backend, CommandOptions, File, Flag, Model, Several
from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.imaging.images import read_image


class PredictOptions(CommandOptions):
    model: Model
    images: Annotated[Several[File], Flag("The images to classify, or folders of them.", "IMAGE...", argument=True)]
    backend: Backend = "auto"


def _predict(options: PredictOptions) -> list[dict[str, Any]]:
    files = []
    for path in options.images:
        if not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
        found = list(images_under(path)) if path.is_dir() else [path]
        if not found:
            raise UserError(f"{path} holds no images. Give image files, or a folder that has some.")
        files += found
    dataset = Dataset("those given", [Sample(partial(read_image, file), str(file), None) for file in files])
    with Recognizer(options.model, options.backend) as recognizer:
        samples, (crops,) = decode(dataset, recognizer.crop_shape)
        predictions = recognizer.predict(crops)
    rows = [{"image": sample.name, **best._asdict()} for sample, best in zip(samples, predictions, strict=True)]
    if len(rows) < len(files):
        raise PartialResult(f"{len(files) - len(rows)} of the {len(files)} images cannot be read. Mend them.", rows)
    return rows


def command(options: PredictOptions) -> None:
    print_result(lambda: _predict(options), print_json if options.as_json else _print_rows)


def _print_rows(rows: list[dict[str, Any]]) -> None:
    cells = [[row["image"], row["label"], f"{row['score']:.3f}"] for row in rows]
    print_table(["image", "label", "score"], cells, text_columns=2)
