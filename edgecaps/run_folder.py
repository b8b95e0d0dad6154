"""The run folder."""

import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgecaps.config.architecture import VERSION as ARCHITECTURE_VERSION
from edgecaps.config.architecture import Architecture
from edgecaps.config.training import Settings
from edgecaps.migrations import MIGRATIONS
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import DETECTOR_KEY
from edgecaps_runtime.inference.tensorrt.engine_file import record_path
from edgecaps_runtime.system.addresses import is_address, redact
from edgecaps_runtime.system.files import check_format, read_json, safe_name, write_bytes, write_json

log = logging.getLogger(__name__)

FORMAT = 1  # of every file but the record
RECORD_FORMAT = 3
MAX_DETECTOR_BYTES = 2**24  # bytes
RUNS = Path("runs")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record(self) -> Path:
        """The architecture, the settings and what was learnt about the data."""
        return self.path / "run.json"

    @property
    def history(self) -> Path:
        return self.path / "history.json"

    @property
    def checkpoint(self) -> Path:
        """There only while training is unfinished."""
        return self.path / "checkpoint.safetensors"

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def model(self) -> Path:
        """Written last: a run that has it is complete."""
        return self.path / "model.onnx"

    @property
    def calibration(self) -> Path:
        return self.path / "calibration.npz"

    @property
    def held_out(self) -> Path:
        return self.path / "heldout.npz"

    @property
    def refitted(self) -> Path:
        """The validation crops, in place of `held_out` once they have been trained on."""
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
        """A replacement has the detector of the run that it will replace."""
        is_replacement = RunFolder(self.path.parent).replacement == self
        return is_detector(self.detector) or (is_replacement and RunFolder(self.path.parent).has_detector)

    @property
    def detector_checkpoint(self) -> Path:
        return self.path / "detector.checkpoint.safetensors"

    @property
    def detector_scenes(self) -> Path:
        """For INT8 and for the accuracy gate."""
        return self.path / "detector.scenes.npz"

    @property
    def detector_examples(self) -> Path:
        return self.path / "detector.examples.png"

    @property
    def teaching(self) -> Path:
        """What `teach` learnt from, and how far its models agree with their teacher."""
        return self.path / "teaching.json"

    @property
    def crops(self) -> Path:
        """The tracks that `teach` named."""
        return self.path / "crops"

    @property
    def examples(self) -> Path:
        return self.path / "examples.png"

    @property
    def replacement(self) -> "RunFolder":
        """Where a training that is to replace this run goes on until it is whole."""
        return RunFolder(self.path / "replacement")

    @property
    def recognizer_files(self) -> list[Path]:
        """What training and export put here, with the model last."""
        crops, shown = (self.calibration, self.held_out, self.refitted), (self.reconstructions, self.capsules)
        own = self.checkpoint, self.history, *crops, *shown, self.weights, self.record, self.model
        return [*self._exports_of(self.model), *own]

    @property
    def files(self) -> list[Path]:
        own = self.detector, self.detector_checkpoint, self.detector_scenes, self.detector_examples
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
        """Its files are copied, and it is deleted last, so that after a kill on the way this can be done again."""
        for file in self.recognizer_files:
            if (new := self.replacement.path / file.name).exists():
                write_bytes(file, new.read_bytes())
            else:
                file.unlink(missing_ok=True)
        self.replacement.record.unlink()
        self.replacement.clear()
        with suppress(OSError):  # Someone has put files of their own there.
            self.replacement.path.rmdir()

    def clear_detector_exports(self) -> None:
        """They would be taken for the new detector's."""
        for file in self._exports_of(self.detector):
            file.unlink(missing_ok=True)

    def _exports_of(self, model: Path) -> list[Path]:
        names = itertools.product(("", ".fp16", ".int8"), (".onnx", ".engine", ".engine.json"))
        return [file for kind, end in names if (file := self.path / f"{model.stem}{kind}{end}") != model]


def new_run(data: str) -> RunFolder:
    """It is not made yet, and its name may change when it is: see `claimed`."""
    return RunFolder(RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{safe_name(Path(data).resolve().stem)}")


def claimed(run: RunFolder) -> RunFolder:
    """Make a new run's folder, under a name that no other training has, even one that began in the same second."""
    paths = (Path(f"{run.path}" + f"-{number}" * (number > 1)) for number in itertools.count(1))
    while True:
        with suppress(FileExistsError):
            (path := next(paths)).mkdir(parents=True)
            return RunFolder(path)


def finished_runs() -> list[RunFolder]:
    return [run for run in _runs() if run.model.exists()]


def _runs() -> list[RunFolder]:
    return [RunFolder(record.parent) for record in RUNS.glob("*/run.json")]


def newest_run(*, finished: bool = True) -> RunFolder:
    unfinished = (run for run in _runs() if not run.model.exists() or run.replacement.record.exists())
    runs = finished_runs() if finished else list(unfinished)
    if not runs:
        kind = "finished" if finished else "unfinished"
        raise UserError(f"There is no {kind} run under {RUNS}/. Name one, or make one with: edgecaps train DATA")
    newest = max(runs, key=lambda run: run.record.stat().st_mtime_ns)
    log.info("Using the newest run, %s", newest.path)
    return newest


def model_path(model: str | Path | None) -> Path:
    """The file that MODEL means."""
    path = newest_run().path if model is None else Path(model)
    if is_address(str(model)):
        raise UserError(f"{redact(str(model))} is an address, not a model. Give a run folder, an .onnx or an .engine.")
    if not path.is_dir():
        return path
    run = RunFolder(path)
    if not run.record.exists() and not run.model.exists():
        if is_detector(run.detector):
            raise UserError(f"{path} has only a detector, which names nothing. Add: edgecaps train DATA --out {path}")
        raise UserError(f"{path} is not a run folder: it has no model.onnx. Make one with: edgecaps train DATA")
    if not run.model.exists():
        raise UserError(f"The training in {path} did not finish. Go on with: edgecaps train --resume --out {path}")
    return run.model


def model_files(model: str | Path | None) -> tuple[Path | None, Path | None]:
    """The recognizer and the learnt detector that MODEL means. It has at least one.

    `model.int8.engine` goes with `detector.int8.engine`, or else with the nearest to that in its folder.
    """
    path = newest_run().path if model is None else Path(model)
    if is_detector(path):
        return None, path
    if is_detector((run := RunFolder(path)).detector) and not run.record.exists() and not run.model.exists():
        return None, run.detector
    recognizer = model_path(path)
    if not recognizer.name.startswith("model."):
        return recognizer, None
    twin = recognizer.with_name("detector" + recognizer.name.removeprefix("model"))
    choices = twin, twin.with_suffix(".onnx"), RunFolder(twin.parent).detector
    return recognizer, next(filter(is_detector, choices), None)


def is_detector(path: Path) -> bool:
    """By its metadata, since a user's own file may be called detector.onnx too."""
    file = record_path(path) if path.suffix == ".engine" else path
    return file.is_file() and file.stat().st_size < MAX_DETECTOR_BYTES and DETECTOR_KEY.encode() in file.read_bytes()
