"""`edgecaps train`"""

import logging
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from edgecaps.commands.print_accuracy import between, images, print_classes
from edgecaps.commands.printing import print_json
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.data.dataset import Dataset, classes_of
from edgecaps.data.load import FOOTAGE_FRAMING, find_footage, is_named, load_data
from edgecaps.data.stats import dataset_stats
from edgecaps.options.base import (
    DATA_FORMS,
    Background,
    CommandOptions,
    DataName,
    File,
    Flag,
    Last,
    Text,
)
from edgecaps.options.training import Settings
from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.search import claimed, new_run, newest_run, note_trained
from edgecaps.training.artifacts import finish_run, validate
from edgecaps.training.data import TrainingData, check_classes, check_head, prepare
from edgecaps.training.defaults import FOOTAGE_FRAMES, choose_settings, without_idle_losses
from edgecaps.training.distributed import DistributedContext, distributed_context
from edgecaps.training.threshold import moved_threshold
from edgecaps.training.trainer import Trainer
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.system.files import check_writable
from edgecaps_runtime.system.machine import is_leader

log = logging.getLogger(__name__)


class TrainOptions(Settings, CommandOptions):
    takes_config = True

    data: Annotated[DataName | None, Flag(f"{DATA_FORMS} Default: digits.", "DATA", argument=True)] = None
    out: Annotated[
        File | None, Flag("The run folder to write the model to. Default: a new folder under runs/.", "DIR")
    ] = None
    val: Annotated[
        DataName | None,
        Flag("The data to validate on. Default: the val split of DATA, or else a tenth of DATA.", "DATA"),
    ] = None
    background: Background = None
    last: Last = None
    device: Annotated[
        Text | None, Flag("The device to train on: cpu, cuda or cuda:N. Default: CUDA if it is available.")
    ] = None
    resume: Annotated[bool, Flag("Continue the stopped training in --out, or else the newest unfinished run.")] = False
    overwrite: Annotated[bool, Flag("Replace the run in --out. The old run stays until the new one is complete.")] = (
        False
    )

    def given_settings(self) -> dict[str, object]:
        return {name: value for name, value in self.given().items() if name in Settings.model_fields}


@dataclass(frozen=True)
class Trained:
    folder: Path
    model: Path
    # This holds best_epoch, threshold, and the validation figures such as val_top1.
    outcome: dict[str, Any]


@dataclass(frozen=True)
class _Start:
    """The state that the leader (the process of rank 0) found on disk. Other machines may not see that disk."""

    run: RunFolder
    record: dict[str, Any] | None = None  # This is the content of run.json of the run that is being resumed.
    has_checkpoint: bool = False
    is_finished: bool = False
    replaces: bool = False  # If this is true, the existing run stays until the new one is complete.


def train(data: str | Path | None = None, **options: Any) -> Trained:
    """Trains on `data` and writes a run folder. `options` are the command's flags, such as `vlr=8`."""
    return train_model(TrainOptions.parse(data=data, **options))


def train_model(
    options: TrainOptions,
    *,
    framing: Framing = FOOTAGE_FRAMING,
    stops_early: bool = False,
    says_how_to_resume: bool = True,
) -> Trained:
    """`framing` is for the crops that are cut from footage."""
    given = options.given_settings()
    with distributed_context(options.device) as context:
        start = context.from_leader(_find_start(options) if context.rank == 0 else None)
        assert start
        run, stored = start.run, start.record or {}
        settings = _same_settings(stored, given, run) if stored else None
        if start.is_finished:
            if start.replaces and context.rank == 0:
                run.take_replacement()
            log.info("%s is already finished.", run.path)
            return Trained(run.path, run.model, stored["outcome"])
        sources: dict[str, Any] = {
            "data": _place(options.data) or stored.get("data", "digits"),
            "val": _place(options.val) or stored.get("val"),
            "background": options.background or stored.get("background"),
            "last": options.last or stored.get("last"),
        }
        # A resumed run keeps the rules by which it first split its data into training and validation images.
        split = {rule: stored.get(rule, True) for rule in ("splits_by_npz_groups", "links_boxes")}
        frames = settings.frames if settings else given.get("frames")
        framing = Framing(**stored["framing"]) if stored else framing
        dataset, validation = _load(**sources, framing=framing, frames=frames, links=split["links_boxes"])
        if not split["splits_by_npz_groups"] and Path(sources["data"]).suffix.lower() == ".npz":
            dataset = replace(dataset, samples=[sample._replace(group=None) for sample in dataset.samples])
        if not stored:
            check_head(dataset, options.head)
        stats = dataset_stats(dataset)
        settings = settings or choose_settings(given, stats, len(dataset.samples))
        architecture = run.architecture(stored) if stored else settings.architecture()
        data = prepare(dataset, validation, settings)
        record = sources | {
            "fingerprint": data.fingerprint(),
            **split,
            "classes": data.classes,
            "framing": asdict(stats.framing),
            "architecture": architecture.model_dump(),
            "settings": settings.model_dump(),
        }
        if stored and stored["fingerprint"] != record["fingerprint"]:
            raise UserError(f"{sources['data']} has changed since {run.path} began. Restore it, or start a new run.")
        trainer = Trainer(architecture, settings, data, context)
        if not (options.out or options.resume):
            run = context.from_leader(claimed(run) if context.rank == 0 else run)
        elif context.rank == 0 and not (stored or options.overwrite):
            # The folder is checked again, because another training may have taken it while the data was being read.
            _check_unused(run)
        _announce(run, settings, data, context)
        work = run.replacement if start.replaces else run
        if start.has_checkpoint:
            trainer.resume(work)
        elif context.rank == 0:
            work.clear()
            work.write_record(record)
        try:
            trainer.fit(work, stops_early=stops_early)
            outcome = context.from_leader(validate(trainer, data) if context.rank == 0 else {})
            refitted = trainer.refitted()
        except KeyboardInterrupt:
            if says_how_to_resume:
                log.warning("Stopped. Go on with: edgecaps train --resume --out %s", run.path)
            raise
        if context.rank == 0:
            if refitted:
                outcome["threshold"] = moved_threshold(outcome["threshold"], trainer.objective, refitted, data)
            finish_run(work, refitted or trainer.objective, data, trainer.history, outcome, is_refitted=bool(refitted))
            if start.replaces:
                run.take_replacement()
            note_trained(run)
        # This also makes every process wait until the leader has written the run.
        outcome = context.from_leader(outcome)
    return Trained(run.path, run.model, outcome)


def _find_start(options: TrainOptions) -> _Start:
    out, resume, overwrite = options.out, options.resume, options.overwrite
    if resume and overwrite:
        raise UserError("--resume keeps a run and --overwrite replaces it. Give only one.")
    run = RunFolder(out) if out else newest_run(finished=False) if resume else new_run(options.data or "digits")
    # A new run's folder is not created until training starts, so write access is checked on another name in the same
    # parent folder.
    check_writable(run.record if out or resume else run.path.with_name("new"))
    for work in (run.replacement, run) if resume else ():
        if work.record.exists():
            return _Start(run, work.read_record(), work.checkpoint.exists(), work.model.exists(), work != run)
    if out and not overwrite:
        _check_unused(run)
    if resume:
        log.warning("%s holds no run to resume, so a new one starts.", run.path)
    return _Start(run, replaces=bool(out) and _is_used(run))


def _is_used(run: RunFolder) -> bool:
    return any(file.exists() for file in run.recognizer_files)


def _check_unused(run: RunFolder) -> None:
    if _is_used(run):
        raise UserError(f"{run.path} already holds a run. Add --resume or --overwrite, or choose another --out.")


def _same_settings(record: dict[str, Any], given: dict[str, Any], run: RunFolder) -> Settings:
    settings = run.settings(record)
    asked = without_idle_losses(settings.model_copy(update=given))
    if differing := [name for name in given if getattr(asked, name) != getattr(settings, name)]:
        began = " ".join(f"--{name.replace('_', '-')} {getattr(settings, name)}" for name in differing)
        raise UserError(f"{run.path} began with {began}. Resume it with the same, or start a new run.")
    return settings


def _place(data: str | Path | None) -> str | None:
    """Makes a data path absolute, so that the run can be resumed from another working directory."""
    return None if data is None else str(Path(data).absolute() if Path(data).exists() and not is_named(data) else data)


def _load(
    data: str, val: str | None, background: str | None, last: int | None, framing: Framing, frames: Any, links: bool
) -> tuple[Dataset, Dataset]:
    is_footage = bool(find_footage(Path(data), "train"))
    if (frames := frames or (FOOTAGE_FRAMES if is_footage else 1)) > 1 and not is_footage:
        raise UserError(f"--frames is for video with truth, and {data} holds single images. Leave it out.")
    dataset = load_data(data, "train", background=background, last=last, framing=framing, frames=frames, links=links)
    check_classes(dataset, classes_of(sample.label for sample in dataset.samples))
    framing = dataset.framing or FOOTAGE_FRAMING
    load = partial(load_data, val or data, background=background, framing=framing, frames=frames)
    validation = load("val")
    return dataset, load("test") if val and not validation.samples else validation


def _announce(run: RunFolder, settings: Settings, data: TrainingData, context: DistributedContext) -> None:
    log.info(
        "Training %s: %d images of %d classes, %d more to validate on; VLR %s, HR %s; %d epochs on %s%s",
        run.path,
        len(data.training),
        len(data.classes),
        len(data.validation or ()),
        f"{settings.vlr}" + f" in {settings.frames} frames" * (settings.frames > 1),
        settings.hr,
        settings.epochs,
        context.device,
        f" and {context.size - 1} more" if context.size > 1 else "",
    )


def command(options: TrainOptions) -> None:
    """The recognizer is the network that classifies each object. It is written to the run folder as model.onnx."""

    keep_freed_memory()
    prepare_opencv()
    trained = train_model(options)
    if not is_leader():
        return
    if options.as_json:
        print_json({"run": str(trained.folder), "model": str(trained.model), **trained.outcome})
        return
    _print_validation(trained.outcome)
    _print_label_kinds(trained.outcome.get("labels"))
    print(f"Unknown below a score of {trained.outcome['threshold']:.3f}")
    print(f"Wrote {trained.model}")


def _print_validation(outcome: dict[str, Any]) -> None:
    top1, count = outcome["val_top1"], outcome["val_count"]
    if "val_classes" not in outcome:
        print("Not validated" if top1 is None else f"Validation top-1: {top1:.1%} of {count} images")
        return
    print_classes(outcome["val_classes"])
    print(
        f"Validation top-1: {top1:.1%} of {images(count, outcome['val_groups'])} "
        f"(95% interval: {between(outcome['val_top1_interval'])})"
    )
    if sizes := outcome.get("val_sizes"):
        print("By size: " + ", ".join("{top1:.1%} at {side} pixels".format(**row) for row in sizes))


def _print_label_kinds(labels: dict[str, int] | None) -> None:
    if not labels or not labels["train_guessed"] + labels["val_guessed"]:
        return
    print(
        "Trained on {train_checked} images with a person's label and {train_guessed} with a guess; "
        "validated on {val_checked} with a person's label and {val_guessed} with a guess".format(**labels)
    )
    if labels["val_guessed"]:
        print("So that top-1 shows agreement with guesses, not accuracy. Label more tracks with `edgecaps review`.")
