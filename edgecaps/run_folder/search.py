"""The search for the newest run folder, and for a MODEL argument's files."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from edgecaps.run_folder.folder import RunFolder, is_detector
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.addresses import is_address, redact
from edgecaps_runtime.system.files import safe_name, sha256, write_bytes
from edgecaps_runtime.system.machine import cache_folder

log = logging.getLogger(__name__)

RUNS = Path("runs")


def new_run(data: str) -> RunFolder:
    """Only names the folder. `claimed` creates it later, and may change the name."""
    return RunFolder(RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{safe_name(Path(data).resolve().stem)}")


def claimed(run: RunFolder) -> RunFolder:
    """Creates a new run's folder under a unique name, even if another training began in the same second."""
    path = run.path
    number = 1
    while True:
        with suppress(FileExistsError):
            path.mkdir(parents=True)
            return RunFolder(path)
        number += 1
        path = Path(f"{run.path}-{number}")


def finished_runs() -> list[RunFolder]:
    """Returns those under runs/, those in this folder, and the one that was last trained from this folder."""
    others = [record.parent for record in Path().glob("*/run.json")]
    with suppress(OSError):
        others.append(Path(os.fsdecode(_last_trained().read_bytes())))
    return [run for run in [*_runs(), *map(RunFolder, others)] if run.model.exists() and run.record.exists()]


def note_trained(run: RunFolder) -> None:
    with suppress(OSError, UserError):  # A cache that cannot be written must not fail a training.
        write_bytes(_last_trained(), os.fsencode(run.path))


def _last_trained() -> Path:
    return cache_folder() / "last_trained" / sha256(os.fsencode(Path.cwd()))[:16]


def _runs() -> list[RunFolder]:
    return [RunFolder(record.parent) for record in RUNS.glob("*/run.json")]


def newest_run(*, finished: bool = True) -> RunFolder:
    if finished:
        runs = finished_runs()
    else:
        runs = [run for run in _runs() if not run.model.exists() or run.replacement.record.exists()]
    if not runs:
        kind = "finished" if finished else "unfinished"
        raise UserError(
            f"There is no {kind} run here or under {RUNS}/. Name one, or make one with: edgecaps train DATA"
        )
    newest = max(runs, key=lambda run: run.record.stat().st_mtime_ns)
    log.info("Using the newest run, %s", newest.path)
    return newest


def model_path(model: str | Path | None) -> Path:
    """Returns the recognizer file that a MODEL argument refers to. None refers to the newest run."""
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
    """Returns the recognizer and the learnt detector that a MODEL argument refers to. At least one is not None."""
    path = newest_run().path if model is None else Path(model)
    if is_detector(path):
        return None, path
    run = RunFolder(path)
    if is_detector(run.detector) and not run.record.exists() and not run.model.exists():
        return None, run.detector
    recognizer = model_path(path)
    if not recognizer.name.startswith("model."):
        return recognizer, None
    # model.int8.engine takes detector.int8.engine, or else detector.int8.onnx, or else detector.onnx.
    twin = recognizer.with_name("detector" + recognizer.name.removeprefix("model"))
    choices = twin, twin.with_suffix(".onnx"), RunFolder(twin.parent).detector
    return recognizer, next(filter(is_detector, choices), None)
