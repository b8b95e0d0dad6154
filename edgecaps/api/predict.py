"""The implementation of `predict`."""

from functools import partial
from typing import Any

from edgecaps.api.recognizer import Recognizer
from edgecaps.config.models import PredictOptions
from edgecaps.data.dataset import Dataset, Sample
from edgecaps.data.decode import decode
from edgecaps.data.formats.folders import images_under
from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.imaging.images import read_image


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
