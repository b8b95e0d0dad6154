"""The run folder, which holds a training's models, settings and data."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from edgecaps.options.architecture import VERSION as ARCHITECTURE_VERSION
from edgecaps.options.architecture import Architecture
from edgecaps.options.training import Settings
from edgecaps.run_folder.migrations import MIGRATIONS
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.tensorrt.engine_file import record_path
from edgecaps_runtime.system.files import check_format, read_json, write_bytes, write_json

RECORD_FORMAT = 3  # of run.json
FORMAT = 1  # of the other JSON files
MAX_DETECTOR_BYTES = 2**24


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "run.json"  # the architecture, the settings and facts about the data
        self.epochs = path / "history.json"  # the figures of each epoch
        self.checkpoint = path / "checkpoint.safetensors"  # only while training is unfinished
        self.weights = path / "weights.safetensors"
        self.model = path / "model.onnx"  # in FP32. It is written last, so it marks a complete folder.
        self.calibration = path / "calibration.npz"
        self.held_out = path / "heldout.npz"
        self.refitted = path / "refitted.npz"  # in place of `held_out`, once a refit has trained on those crops
        self.reconstructions = path / "reconstructions.png"
        self.capsules = path / "capsules.json"

        self.detector = path / "detector.onnx"
        self.detector_checkpoint = path / "detector.checkpoint.safetensors"
        self.detector_tiles = path / "detector.scenes.npz"  # for INT8 calibration and the accuracy gate
        self.detector_examples = path / "detector.examples.png"

        self.teaching = path / "teaching.json"  # the inputs of `teach`, and the models' agreement with the teacher
        self.crops = path / "crops"  # those that `teach` cut and labelled
        self.examples = path / "examples.png"

    @property
    def replacement(self) -> "RunFolder":
        """Where a new recognizer is trained, so that the old one stays until the new one is complete."""
        return RunFolder(self.path / "replacement")

    @property
    def has_detector(self) -> bool:
        """A `replacement` uses the detector of the folder that it lies in."""
        parent = RunFolder(self.path.parent)
        return is_detector(self.detector) or (parent.replacement.path == self.path and parent.has_detector)

    @property
    def recognizer_files(self) -> list[Path]:
        crops = self.calibration, self.held_out, self.refitted
        shown = self.epochs, self.reconstructions, self.capsules
        return [*self._exports_of(self.model), self.checkpoint, *crops, *shown, self.weights, self.record, self.model]

    @property
    def files(self) -> list[Path]:
        detector = self.detector, self.detector_checkpoint, self.detector_tiles, self.detector_examples
        return [*self.recognizer_files, *detector, *self._exports_of(self.detector), self.examples, self.teaching]

    def read(self, file: Path) -> dict[str, Any]:
        return read_json(file, FORMAT)

    def write(self, file: Path, content: dict[str, Any]) -> None:
        write_json(file, {"format": FORMAT, **content})

    def read_record(self) -> dict[str, Any]:
        record = read_json(self.record, RECORD_FORMAT)
        with self.checking_record():
            for version in range(record.pop("format"), RECORD_FORMAT):
                record = MIGRATIONS[version](record)
        return record

    def write_record(self, record: dict[str, Any]) -> None:
        write_json(self.record, {"format": RECORD_FORMAT, **record})

    def architecture(self, record: dict[str, Any]) -> Architecture:
        with self.checking_record():
            check_format(record["architecture"]["version"], ARCHITECTURE_VERSION, f"The network of {self.path}")
            return Architecture(**record["architecture"])

    def settings(self, record: dict[str, Any]) -> Settings:
        with self.checking_record():
            return Settings.from_record(record["settings"])

    @contextmanager
    def checking_record(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise UserError(f"{self.record} does not describe this run. Copy the whole run folder again.") from error

    def clear(self) -> None:
        for file in self.recognizer_files:
            file.unlink(missing_ok=True)

    def take_files(self, files: Iterable[Path], staged: "RunFolder") -> None:
        """Makes `files` as they are in `staged`, the model last. It copies, so a killed call can be repeated."""
        for file in sorted(files, key=lambda file: file == self.model):
            new = staged.path / file.name
            if new.exists():
                write_bytes(file, new.read_bytes())
            else:
                file.unlink(missing_ok=True)

    def take_replacement(self) -> None:
        self.take_files(self.recognizer_files, self.replacement)
        self.replacement.record.unlink()
        self.replacement.clear()
        with suppress(OSError):  # The folder stays if the user has put other files in it.
            self.replacement.path.rmdir()

    def clear_detector_exports(self) -> None:
        """They would be mistaken for a new detector's."""
        for file in self._exports_of(self.detector):
            file.unlink(missing_ok=True)

    def _exports_of(self, model: Path) -> list[Path]:
        endings = itertools.product(("", ".fp16", ".int8"), (".onnx", ".engine", ".engine.json"))
        files = [self.path / f"{model.stem}{precision}{suffix}" for precision, suffix in endings]
        return [file for file in files if file != model]


def is_detector(path: Path) -> bool:
    """The metadata decides, since a user's own model may also be called detector.onnx."""
    file = record_path(path) if path.suffix == ".engine" else path
    return file.is_file() and file.stat().st_size < MAX_DETECTOR_BYTES and DETECTOR_KEY.encode() in file.read_bytes()
