"""The implementation of `teach`."""

import gc
import logging
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from edgecaps.api.recognizer import LOOP_THREADS
from edgecaps.api.session import open_session
from edgecaps.api.train import train_model
from edgecaps.api.train_detector import fit_detector
from edgecaps.config.teaching import TeachOptions
from edgecaps.config.training import TrainOptions
from edgecaps.data.load import TAUGHT_FILE
from edgecaps.run_folder import RunFolder
from edgecaps.teaching.answers import Answers
from edgecaps.teaching.crops import TaughtCrops
from edgecaps.teaching.labels import Labels, labels_of
from edgecaps.teaching.scenes import scenes_of
from edgecaps.teaching.sheet import sheet_of
from edgecaps.teaching.survey import Survey, survey
from edgecaps.teaching.teacher import columns_of, open_teacher
from edgecaps.teaching.videos import Video, find_videos, record
from edgecaps.teaching.workspace import Workspace
from edgecaps.training.checkpoint import load_tensors
from edgecaps.training.detector.trainer import DetectorTrainer
from edgecaps.training.distributed import DistributedContext, distributed_context
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.metadata import UNSORTED
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.addresses import split_login, with_variables
from edgecaps_runtime.system.files import check_writable, sha256, write_bytes

log = logging.getLogger(__name__)

MIN_BOXES, FEW_TRACKS = 10, 10
MIN_STEPS, MAX_STEPS = 4000, 7000  # Between these limits, the detector gets one training step for each box.
MORE_FOOTAGE = "Give footage in which more of them come near"

VideoLabels = Sequence[Mapping[int, Labels]]  # This holds the teacher's labels for each video, by frame number.


def teach(data: str | Path, **options: Any) -> dict[str, Any]:
    """Trains a detector and a recognizer from a teacher, and returns what `edgecaps teach --json` prints.

    `options` are the command's flags, such as `classes="car,truck"`.
    """
    return teach_models(TeachOptions.parse(data=data, **options))


def teach_models(options: TeachOptions) -> dict[str, Any]:
    work, videos = Workspace(run := RunFolder(options.out)), find_videos(options.data)
    plan = _plan(options, videos)
    if _is_finished(work, plan, options):
        log.info("%s is already finished.", run.path)
        return _summary(run)
    with distributed_context(options.device) as context:
        if context.size > 1:
            raise UserError("Teaching takes one process. Start it without torchrun.")
        try:
            classes, surveys, labels = _ask(work, plan, videos, options, context)
            gc.collect()  # This frees the teacher's gigabyte of memory for the training scenes.
            if "detector" not in work.state:
                work.note(detector=_train_detector(work.staged, surveys, labels, options, context))
            if "tracks" not in work.state:
                work.note(tracks=_cut_crops(work.staged, [one.video for one in surveys], labels, classes, options))
            if "recognizer" not in work.state:
                work.note(recognizer=_train_recognizer(work.staged, options))
        except KeyboardInterrupt:
            log.warning("Stopped. The same command goes on from here.")
            raise
    tracks, detector = work.state["tracks"], work.state["detector"]
    figures = {
        "teacher": options.teacher,
        "frames": sum(map(len, labels)),
        "tracks": {name: tracks.get(name, 0) for name in classes},
        "unsorted": tracks.get(UNSORTED, 0),
        "agreement": {"f1": detector["f1"] if detector["held_out"] else None, "top1": work.state["recognizer"]},
    }
    work.staged.write(work.staged.teaching, {"plan": plan, "figures": figures})
    work.finish()
    return _summary(run)


def _plan(options: TeachOptions, videos: Sequence[Video] | None) -> dict[str, Any]:
    """Returns the inputs that determine the result. A camera's address is hashed, since it may hold a token."""
    source = (
        [video.key for video in videos] if videos else sha256(split_login(with_variables(options.data))[0].encode())
    )
    flags = options.model_dump(include={"teacher", "last", "ask", "steps", "epochs", "flip", "seed"})
    return {"source": source, "classes": [name.casefold() for name in options.classes], **flags}


def _is_finished(work: Workspace, plan: dict[str, Any], options: TeachOptions) -> bool:
    """Returns whether --resume found that `teach` has already finished with the same `plan`.

    An existing run is only replaced if --overwrite is given, or was given to an interrupted `teach` with the same
    `plan`. Otherwise this raises a UserError.
    """
    run = work.run
    if options.resume and options.overwrite:
        raise UserError("--resume keeps a run and --overwrite replaces it. Give only one.")
    check_writable(run.model if run.path.exists() else run.path)
    if options.overwrite or (work.state.get("plan") == plan and work.state.get("may_replace")):
        return False
    if options.resume and run.teaching.exists() and run.read(run.teaching).get("plan") == plan:
        return True
    if any(path.exists() for path in (*run.files, run.crops)):
        raise UserError(f"{run.path} already holds a run. Add --overwrite, or choose another --out.")
    return False


def _ask(
    work: Workspace,
    plan: dict[str, Any],
    videos: Sequence[Video] | None,
    options: TeachOptions,
    context: DistributedContext,
) -> tuple[list[str], list[Survey], VideoLabels]:
    """Runs the teacher on the chosen frames.

    Returns the classes as the teacher spells them, a survey of each video (its chosen frames, and where objects move in
    it), and the teacher's labels.
    """
    teacher = open_teacher(options.teacher, context)
    columns = columns_of(options.classes, teacher)
    work.begin(plan)
    if options.overwrite:
        work.note(may_replace=True)
    if not videos:
        if not (work.path / work.state.get("recording", "")).is_file():
            work.note(recording=record(parse_source(options.data), work.path, options.last).name)
        videos = [Video.at(work.path / work.state["recording"])]
    surveys, answers = survey(videos, options.last, options.ask), Answers(work.path / "answers", teacher.identity)
    answers.ask(teacher, surveys)
    labels = [{n: labels_of(answers.of(one.video, n), columns, teacher.sure) for n in one.chosen} for one in surveys]
    if (count := sum(len(one.boxes) for own in labels for one in own.values())) < MIN_BOXES:
        work.note(recording="")  # The next attempt will record the camera again.
        raise UserError(
            f"The teacher was sure of {count} objects of the classes {some(options.classes)} in "
            f"{sum(map(len, labels))} frames, which is too few to learn from. {MORE_FOOTAGE}, or let a detector teach "
            "itself from what moves: edgecaps train-detector"
        )
    return list(columns), surveys, labels


def _train_detector(
    run: RunFolder, surveys: Sequence[Survey], labels: VideoLabels, options: TeachOptions, context: DistributedContext
) -> dict[str, Any]:
    boxes = sum(len(one.boxes) for own in labels for one in own.values())
    steps = options.steps or min(max(boxes, MIN_STEPS), MAX_STEPS)
    scenes = scenes_of(surveys, labels, options.seed)
    trainer = DetectorTrainer(scenes, steps, options.seed, context)
    if run.detector_checkpoint.exists():
        trainer.resume(*load_tensors(run.detector_checkpoint))
    return fit_detector(trainer, scenes, run, {})


def _cut_crops(
    run: RunFolder, videos: Sequence[Video], labels: VideoLabels, classes: Sequence[str], options: TeachOptions
) -> dict[str, int]:
    """Returns the number of tracks of each class."""
    shutil.rmtree(run.crops, ignore_errors=True)
    crops = TaughtCrops(run.crops, classes, labels)
    log.info("Following the objects, and naming each track by the teacher's votes")
    with closing(open_session(run.detector, "onnxruntime", LOOP_THREADS)) as session:
        crops.cut_tracks(videos, options.last, LearnedDetector(session, run.detector))
    if not (named := [name for name in classes if crops.tracks[name]]):
        raise UserError(
            f"No track could be named {' or '.join(classes)}. {MORE_FOOTAGE}, as video and not as snapshots."
        )
    if len(named) == 1:
        crops.cut_background(videos)
    if few := [f"{name} ({crops.tracks[name]})" for name in classes if crops.tracks[name] < FEW_TRACKS]:
        log.warning(
            "The teacher named too few tracks of these classes: %s. The model will seldom or never give those names. "
            "%s, or correct the labels with `edgecaps review`.",
            *(some(few), MORE_FOOTAGE),
        )
    run.write(run.crops / TAUGHT_FILE, {"labels": "model-labelled", "teacher": options.teacher})
    write_bytes(run.examples, sheet_of(run.crops))
    return dict(crops.tracks)


def _train_recognizer(run: RunFolder, options: TeachOptions) -> float | None:
    """Trains the recognizer, and returns its top-1 accuracy on the held-out tracks."""
    given = options.model_dump(include={"epochs", "flip", "seed", "device"}, exclude_none=True)
    training = TrainOptions.parse(data=run.crops, out=run.path, resume=run.record.exists(), **given)
    top1: float | None = train_model(training, says_how_to_resume=False).outcome["val_top1"]
    return top1


def _summary(run: RunFolder) -> dict[str, Any]:
    files = {
        "run": run.path,
        "model": run.model,
        "detector": run.detector,
        "crops": run.crops,
        "examples": run.examples,
    }
    figures: dict[str, Any] = run.read(run.teaching)["figures"]
    return {name: str(path) for name, path in files.items()} | figures
