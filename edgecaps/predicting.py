"""The predict command's job."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from edgecaps.data.dataset import Dataset, Sample
from edgecaps.data.decode import decode
from edgecaps.data.folders import images_under
from edgecaps.models import BackendChoice, Recognizer
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.images import read_image


def predict_files(model: Path, paths: Sequence[Path], backend: BackendChoice) -> list[dict[str, Any]]:
    files = []
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
        if not (found := list(images_under(path)) if path.is_dir() else [path]):
            raise UserError(f"{path} holds no images. Give image files, or a folder that has some.")
        files += found
    dataset = Dataset("those given", [Sample(partial(read_image, file), str(file), None) for file in files])
    with Recognizer(model, backend) as recognizer:
        samples, (crops,) = decode(dataset, recognizer.shape)
        predictions = recognizer.predict(crops)
    return [{"image": sample.name, **found._asdict()} for sample, found in zip(samples, predictions, strict=True)]
