"""The run folder, which holds a training's models, settings and data, and the search for a model's files."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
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

log = logging.getLogger(__name__)

# This is the format version of every JSON file in a run folder except run.json.
FORMAT = 1
RECORD_FORMAT = 3
MAX_DETECTOR_BYTES = 2**24


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record(self) -> Path:
        """Returns the path of run.json, which holds the architecture, the settings and facts about the data."""
        return self.path / "run.json"

    @property
    def history(self) -> Path:
        return self.path / "history.json"

    @property
    def checkpoint(self) -> Path:
        """Returns the path of the checkpoint, which exists only while training is unfinished."""
        return self.path / "checkpoint.safetensors"

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def model(self) -> Path:
        """Returns the path of the FP32 recognizer. Training writes this file last, so it marks a complete run."""
        return self.path / "model.onnx"

    @property
    def calibration(self) -> Path:
        return self.path / "calibration.npz"

    @property
    def held_out(self) -> Path:
        return self.path / "heldout.npz"

    @property
    def refitted(self) -> Path:
        """Returns the path of the validation crops after a refit has trained on them. This file replaces `held_out`."""
        return self.path / "refitted.npz"

    @property
    def reconstructions(self) -> Path:
        return self.path / "reconstructions.png"

    @property
    def capsules(self) -> Path:
        return self.path / "capsules.json"

    @property
    def detector(self) -> Path:
        return self.path / "detector.onnx"

    @property
    def has_detector(self) -> bool:
        """Returns whether the run has a learnt detector.

        A `replacement` folder uses the detector of the run that it will replace.
        """
        is_replacement = RunFolder(self.path.parent).replacement == self
        return is_detector(self.detector) or (is_replacement and RunFolder(self.path.parent).has_detector)

    @property
    def detector_checkpoint(self) -> Path:
        return self.path / "detector.checkpoint.safetensors"

    @property
    def detector_tiles(self) -> Path:
        """Returns the path of the scenes for the detector's INT8 calibration and accuracy gate."""
        return self.path / "detector.scenes.npz"

    @property
    def detector_examples(self) -> Path:
        return self.path / "detector.examples.png"

    @property
    def teaching(self) -> Path:
        """Returns the path of the file that holds the inputs of `teach`, and the models' agreement with the teacher."""
        return self.path / "teaching.json"

    @property
    def crops(self) -> Path:
        """Returns the folder of the crops that `teach` cut from video and labelled."""
        return self.path / "crops"

    @property
    def examples(self) -> Path:
        return self.path / "examples.png"

    @property
    def replacement(self) -> "RunFolder":
        """Returns the subfolder in which a new run is trained, so that this run stays until the new run is complete."""
        return RunFolder(self.path / "replacement")

    @property
    def recognizer_files(self) -> list[Path]:
        """Returns the files that training and export write for the recognizer. The model comes last."""
        crops, shown = (self.calibration, self.held_out, self.refitted), (self.reconstructions, self.capsules)
        own = self.checkpoint, self.history, *crops, *shown, self.weights, self.record, self.model
        return [*self._exports_of(self.model), *own]

    @property
    def files(self) -> list[Path]:
        own = self.detector, self.detector_checkpoint, self.detector_tiles, self.detector_examples
        return [*self.recognizer_files, *own, *self._exports_of(self.detector), self.examples, self.teaching]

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

    def take_replacement(self) -> None:
        """Replaces this run's recognizer with the one in the `replacement` folder.

        The files are copied, and the replacement is deleted last. If the process is killed part way, the call can be
        repeated.
        """
        for file in self.recognizer_files:
            if (new := self.replacement.path / file.name).exists():
                write_bytes(file, new.read_bytes())
            else:
                file.unlink(missing_ok=True)
        self.replacement.record.unlink()
        self.replacement.clear()
        with suppress(OSError):  # The folder stays if the user has put other files in it.
            self.replacement.path.rmdir()

    def clear_detector_exports(self) -> None:
        """Deletes the detector's converted models and engines, so that they are not mistaken for a new detector's."""
        for file in self._exports_of(self.detector):
            file.unlink(missing_ok=True)

    def _exports_of(self, model: Path) -> list[Path]:
        names = itertools.product(("", ".fp16", ".int8"), (".onnx", ".engine", ".engine.json"))
        return [file for kind, end in names if (file := self.path / f"{model.stem}{kind}{end}") != model]


def is_detector(path: Path) -> bool:
    """Returns whether a file is a learnt detector.

    The metadata decides, since a user's own model may also be called detector.onnx.
    """
    file = record_path(path) if path.suffix == ".engine" else path
    return file.is_file() and file.stat().st_size < MAX_DETECTOR_BYTES and DETECTOR_KEY.encode() in file.read_bytes()
