"""The train command's job."""

import logging
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from edgecaps.config.training import Settings, TrainOptions
from edgecaps.data.dataset import Dataset, classes_of
from edgecaps.data.load import FOOTAGE_FRAMING, load_data
from edgecaps.data.stats import dataset_stats
from edgecaps.run_folder import RunFolder, new_run, newest_run
from edgecaps.training.artifacts import finish_run
from edgecaps.training.data import TrainingData, check_classes, prepare
from edgecaps.training.defaults import choose_settings, without_idle_losses
from edgecaps.training.distributed import DistributedContext, distributed_context
from edgecaps.training.trainer import Trainer
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    folder: Path
    model: Path
    outcome: dict[str, Any]  # best_epoch, val_top1, val_count and threshold


@dataclass(frozen=True)
class _Start:
    """What the leader found on disk; other machines may not see that disk."""

    run: RunFolder
    record: dict[str, Any] | None = None  # of the run that is resumed
    has_checkpoint: bool = False
    is_finished: bool = False


def train(data: str | Path | None = None, **options: Any) -> Trained:
    """Train on `data` and write a run folder. `options` are the command's flags, such as `vlr=8`."""
    return train_model(TrainOptions.parse(data=data, **options))


def train_model(options: TrainOptions) -> Trained:
    given = options.given_settings()
    with distributed_context(options.device) as context:
        start = context.from_leader(_find_start(options) if context.rank == 0 else None)
        assert start
        run, stored = start.run, start.record or {}
        settings = _same_settings(stored, given, run) if stored else None
        if start.is_finished:
            log.info("%s is already finished.", run.path)
            return Trained(run.path, run.model, stored["outcome"])
        sources: dict[str, Any] = {
            "data": _place(options.data) or stored.get("data", "digits"),
            "val": _place(options.val) or stored.get("val"),
            "background": options.background or stored.get("background"),
            "last": options.last or stored.get("last"),
        }
        dataset, validation = _load(**sources)
        stats = dataset_stats(dataset)
        settings = settings or choose_settings(given, stats, len(dataset.samples))
        architecture = run.architecture(stored) if stored else settings.architecture()
        data = prepare(dataset, validation, settings)
        record = sources | {
            "fingerprint": data.fingerprint(),
            "classes": data.classes,
            "framing": asdict(stats.framing),
            "architecture": architecture.model_dump(),
            "settings": settings.model_dump(),
        }
        if stored and stored["fingerprint"] != record["fingerprint"]:
            raise UserError(f"{sources['data']} has changed since {run.path} began. Restore it, or start a new run.")
        trainer = Trainer(architecture, settings, data, context)
        _announce(run, settings, data, context)
        if start.has_checkpoint:
            trainer.resume(run)
        elif context.rank == 0:
            run.clear()
            run.write_record(record)
        try:
            trainer.fit(run)
        except KeyboardInterrupt:
            log.warning("Stopped. Go on with: edgecaps train --resume --out %s", run.path)
            raise
        outcome = context.from_leader(finish_run(run, trainer, data) if context.rank == 0 else {})
    return Trained(run.path, run.model, outcome)


def _find_start(options: TrainOptions) -> _Start:
    out, resume, overwrite = options.out, options.resume, options.overwrite
    if resume and overwrite:
        raise UserError("--resume keeps a run and --overwrite replaces it. Give only one.")
    run = RunFolder(out) if out else newest_run(finished=False) if resume else new_run(options.data or "digits")
    check_writable(run.record if out or resume else run.path)  # a new run's folder is not made before there is a run
    if resume and run.record.exists():
        return _Start(run, run.read_record(), run.checkpoint.exists(), run.model.exists())
    if not overwrite and any(file.exists() for file in (run.record, run.model, run.weights, run.calibration)):
        raise UserError(f"{run.path} already holds a run. Add --resume or --overwrite, or choose another --out.")
    if resume:
        log.warning("%s holds no run to resume, so a new one starts.", run.path)
    return _Start(run)


def _same_settings(record: dict[str, Any], given: dict[str, Any], run: RunFolder) -> Settings:
    settings = run.settings(record)
    asked = without_idle_losses(settings.model_copy(update=given))
    if differing := [name for name in given if getattr(asked, name) != getattr(settings, name)]:
        began = " ".join(f"--{name.replace('_', '-')} {getattr(settings, name)}" for name in differing)
        raise UserError(f"{run.path} began with {began}. Resume it with the same, or start a new run.")
    return settings


def _place(data: str | Path | None) -> str | None:
    """A path that still holds when the run is resumed from another folder."""
    return None if data is None else str(Path(data).absolute() if Path(data).exists() else data)


def _load(data: str, val: str | None, background: str | None, last: int | None) -> tuple[Dataset, Dataset]:
    dataset = load_data(data, "train", background=background, last=last)
    check_classes(dataset, classes_of(sample.label for sample in dataset.samples))
    load = partial(load_data, val or data, background=background, framing=dataset.framing or FOOTAGE_FRAMING)
    validation = load("val")
    return dataset, load("test") if val and not validation.samples else validation


def _announce(run: RunFolder, settings: Settings, data: TrainingData, context: DistributedContext) -> None:
    log.info(
        "Training %s: %d images of %d classes, %d more to validate on; VLR %s, HR %s; %d epochs on %s%s",
        run.path,
        len(data.training),
        len(data.classes),
        len(data.validation or ()),
        settings.vlr,
        settings.hr,
        settings.epochs,
        context.device,
        f" and {context.size - 1} more" if context.size > 1 else "",
    )
