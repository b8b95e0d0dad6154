"""`edgecaps train`"""

import logging
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from edgecaps.commands.printing import between, images, print_classes, print_json
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.data.dataset import Dataset, classes_of
from edgecaps.data.load import FOOTAGE_FRAMING, find_footage, is_named, load_data
from edgecaps.data.stats import dataset_stats
from edgecaps.options.base import DATA_FORMS, Background, CommandOptions, DataName, File, Flag, Last
from edgecaps.options.training import Device, Settings
from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.resuming import advising_on_stop, check_resume_or_overwrite
from edgecaps.run_folder.search import claimed, new_run, newest_run, note_trained
from edgecaps.training.artifacts import finish_run
from edgecaps.training.data import TrainingData, check_classes, prepare
from edgecaps.training.defaults import FOOTAGE_FRAMES, choose_settings, without_idle_losses
from edgecaps.training.distributed import DistributedContext, distributed_context
from edgecaps.training.trainer import Trainer
from edgecaps.training.validation import refitted_threshold, validate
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
    device: Device = None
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
    outcome: dict[str, Any]  # best_epoch, threshold, and the validation figures such as val_top1


@dataclass(frozen=True)
class _Start:
    """What the leader finds on its disk."""

    run: RunFolder
    record: dict[str, Any]  # of the training that is resumed, or else empty
    replaces: bool
    has_checkpoint: bool = False
    is_finished: bool = False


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
    with distributed_context(options.device) as context:
        start = context.from_leader(lambda: _find_start(options))
        run = start.run
        stored = start.record
        settings = _same_settings(stored, options.given_settings(), run) if stored else None
        if start.is_finished:
            if start.replaces and context.is_leader:
                run.take_replacement()
            log.info("%s is already finished.", run.path)
            return Trained(run.path, run.model, stored["outcome"])

        data, settings, record = _read_data(options, start, settings, framing)
        trainer = Trainer(run.architecture(record), settings, data, context)
        if not (options.out or options.resume):
            run = context.from_leader(lambda: claimed(start.run))
        elif context.is_leader and not (stored or options.overwrite):
            _check_unused(run)  # Another training may have taken the folder while the data was being read.
        _announce(run, settings, data, context)

        work = run.replacement if start.replaces else run
        if start.has_checkpoint:
            trainer.resume(work.checkpoint)
        elif context.is_leader:
            work.clear()
            work.write_record(record)
        with advising_on_stop(f"Go on with: edgecaps train --resume --out {run.path}" if says_how_to_resume else None):
            trainer.fit(work.checkpoint, stops_early=stops_early)
            outcome = context.from_leader(lambda: validate(trainer, data))
            refitted = trainer.refitted()

        if context.is_leader:
            if refitted:
                outcome["threshold"] = refitted_threshold(outcome["threshold"], trainer.objective, refitted, data)
            work.write(work.epochs, {"epochs": trainer.epochs})
            finish_run(work, refitted or trainer.objective, data, outcome, is_refitted=bool(refitted))
            if start.replaces:
                run.take_replacement()
            note_trained(run)
        # Here every process also waits until the leader has written the files.
        return Trained(run.path, run.model, context.from_leader(lambda: outcome))


def _find_start(options: TrainOptions) -> _Start:
    check_resume_or_overwrite(options.resume, options.overwrite)
    if not (options.out or options.resume):
        run = new_run(options.data or "digits")
        check_writable(run.path.with_name("new"))  # The folder itself is not created until training starts.
        return _Start(run, {}, replaces=False)
    run = RunFolder(options.out) if options.out else newest_run(finished=False)
    check_writable(run.record)
    if options.resume:
        replaces = run.replacement.record.exists()
        work = run.replacement if replaces else run
        if work.record.exists():
            return _Start(run, work.read_record(), replaces, work.checkpoint.exists(), work.model.exists())
    if not options.overwrite:
        _check_unused(run)
    if options.resume:
        log.warning("%s holds no run to resume, so a new one starts.", run.path)
    return _Start(run, {}, replaces=_is_used(run))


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


def _read_data(
    options: TrainOptions, start: _Start, settings: Settings | None, framing: Framing
) -> tuple[TrainingData, Settings, dict[str, Any]]:
    """Returns the data, the settings, which are chosen unless they are resumed, and the record for run.json."""
    stored = start.record
    given = options.given_settings()
    sources: dict[str, Any] = {
        "data": _absolute(options.data) or stored.get("data", "digits"),
        "val": _absolute(options.val) or stored.get("val"),
        "background": options.background or stored.get("background"),
        "last": options.last or stored.get("last"),
    }
    # A resumed training keeps the rules by which it first split its data.
    split = {rule: stored.get(rule, True) for rule in ("splits_by_npz_groups", "links_boxes")}
    frames = settings.frames if settings else given.get("frames")
    if stored:
        framing = Framing(**stored["framing"])
    dataset, validation = _load(**sources, framing=framing, frames=frames, links=split["links_boxes"])
    if not split["splits_by_npz_groups"] and Path(sources["data"]).suffix.lower() == ".npz":
        dataset = replace(dataset, samples=[sample._replace(group=None) for sample in dataset.samples])
    check_classes(dataset, classes_of(sample.label for sample in dataset.samples), None if stored else options.head)
    stats = dataset_stats(dataset)
    settings = settings or choose_settings(given, stats, len(dataset.samples))
    architecture = start.run.architecture(stored) if stored else settings.architecture()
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
        raise UserError(f"{sources['data']} has changed since {start.run.path} began. Restore it, or start a new run.")
    return data, settings, record


def _absolute(data: str | None) -> str | None:
    """Lets training resume from another working directory."""
    if data is not None and Path(data).exists() and not is_named(data):
        return str(Path(data).absolute())
    return data


def _load(
    data: str, val: str | None, background: str | None, last: int | None, framing: Framing, frames: Any, links: bool
) -> tuple[Dataset, Dataset]:
    is_footage = bool(find_footage(Path(data), "train"))
    frames = frames or (FOOTAGE_FRAMES if is_footage else 1)
    if frames > 1 and not is_footage:
        raise UserError(f"--frames is for video with truth, and {data} holds single images. Leave it out.")
    dataset = load_data(data, "train", background=background, last=last, framing=framing, frames=frames, links=links)
    framing = dataset.framing or FOOTAGE_FRAMING
    load = partial(load_data, val or data, background=background, framing=framing, frames=frames)
    validation = load("val")
    return dataset, load("test") if val and not validation.samples else validation


def _announce(run: RunFolder, settings: Settings, data: TrainingData, context: DistributedContext) -> None:
    vlr = f"{settings.vlr} in {settings.frames} frames" if settings.frames > 1 else settings.vlr
    devices = f"{context.device} and {context.size - 1} more" if context.size > 1 else context.device
    log.info(
        f"Training {run.path}: {len(data.training)} images of {len(data.classes)} classes, "
        f"{len(data.validation)} more to validate on; VLR {vlr}, HR {settings.hr}; "
        f"{settings.epochs} epochs on {devices}"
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
