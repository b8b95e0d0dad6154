"""`edgecaps teach`"""

import gc
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.commands.printing import print_json
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.commands.train import TrainOptions, train_model
from edgecaps.data.tiles.tile import Tile
from edgecaps.options.teaching import TeachOptions
from edgecaps.run_folder.folder import RunFolder
from edgecaps.teaching import checks
from edgecaps.teaching.answers import Answers
from edgecaps.teaching.labels import Labels, labels_of
from edgecaps.teaching.lesson import Lesson
from edgecaps.teaching.opening import open_teacher
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.student import Student
from edgecaps.teaching.survey import Survey, survey
from edgecaps.teaching.teacher import Teacher, columns_of
from edgecaps.teaching.tiles import read_tiles
from edgecaps.teaching.trial import choose_picture
from edgecaps.teaching.videos import Video, find_videos, record
from edgecaps.teaching.workspace import Workspace
from edgecaps.training.detector.fitting import fit_detector
from edgecaps.training.distributed import DistributedContext, distributed_context
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import REJECTED, UNSORTED
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.addresses import split_login, with_variables
from edgecaps_runtime.system.files import check_writable, sha256
from edgecaps_runtime.types import Frame

log = logging.getLogger(__name__)

# The recognizer gets an epoch for every CROPS_AN_EPOCH crops, within limits on the crops of all epochs together.
CROPS_AN_EPOCH, MIN_CROPS_SEEN, MAX_CROPS_SEEN = 600, 6000, 90_000
MIN_HELD_OUT_TRACKS = 20  # Agreement on fewer says too little to be given.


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
            _train_detector(work, plan, videos, options, context)
            gc.collect()  # This frees the scenes' gigabyte of memory.
            if "recognizer" not in work.state:
                work.note(recognizer=_train_recognizer(work.staged, options))
        except KeyboardInterrupt:
            log.warning("Stopped. The same command goes on from here.")
            raise
    state = work.state
    figures = {
        "teacher": options.teacher,
        "frames": state["frames"],
        "tracks": _wanted_tracks(work),
        "others": state["tracks"].get(REJECTED, 0),
        "unsorted": state["tracks"].get(UNSORTED, 0),
        "travelling": state["travelling"],
        "agreement": {"f1": state["detector"]["f1"] if state["detector"]["held_out"] else None} | state["recognizer"],
    }
    work.staged.write(work.staged.teaching, {"plan": plan, "figures": figures})
    work.finish()
    checks.warn_of_gaps(figures["tracks"], figures["travelling"], run.examples)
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


def _train_detector(
    work: Workspace,
    plan: dict[str, Any],
    videos: Sequence[Video] | None,
    options: TeachOptions,
    context: DistributedContext,
) -> None:
    """Asks the teacher, trains the detector and cuts the crops, or does what is left of that."""
    teacher = open_teacher(options.teacher, context)
    columns = columns_of(options.classes, teacher)
    work.begin(plan)
    if options.overwrite:
        work.note(may_replace=True)
    if "detector" in work.state:
        return
    lessons, tiles = _ask(work, videos or [_recording(work, options)], teacher, columns, options)
    del teacher
    work.note(classes=list(columns), frames=sum(len(lesson.labels) for lesson in lessons))
    try:
        checks.check_boxes(sum(lesson.sure_boxes for lesson in lessons), work.state["frames"], options.classes)
        student = Student(work, lessons, tiles, options, context)
        if "travelling" not in work.state:
            work.note(**student.sort_tracks(list(columns)))
        checks.check_tracks(_wanted_tracks(work), work.state["travelling"], work.staged.examples)
        figures = fit_detector(*student.second_trainer(), work.staged, {})
        checks.check_detector(figures["f1"], work.staged.detector_examples)
    except checks.OfNoUse:
        work.end()
        raise
    work.note(detector=figures)


def _recording(work: Workspace, options: TeachOptions) -> Video:
    if not (work.path / work.state.get("recording", "")).is_file():
        work.note(recording=record(parse_source(options.data), work.path, options.last).name)
    return Video.at(work.path / work.state["recording"])


def _ask(
    work: Workspace, videos: Sequence[Video], teacher: Teacher, columns: dict[str, int], options: TeachOptions
) -> tuple[list[Lesson], list[Tile]]:
    answers = Answers(work.path / "answers", teacher)

    def ask(one: Survey, frame: Frame, picture: Picture) -> Labels:
        return labels_of(answers.to(one.video, frame, picture), columns, teacher.sure)

    surveys, trials = survey(videos, options.last)
    pictures = {
        size: choose_picture(size, surveys, own, ask) if teacher.takes_any_size else Picture.whole(size)
        for size, own in trials.items()
    }
    return read_tiles(surveys, pictures, options.ask, ask, options.seed)


def _wanted_tracks(work: Workspace) -> dict[str, int]:
    return {name: work.state["tracks"].get(name, 0) for name in work.state["classes"]}


def _train_recognizer(run: RunFolder, options: TeachOptions) -> dict[str, float | None]:
    crops = sum(file.parts[-3] != UNSORTED for file in run.crops.glob("*/*/*.png"))
    epochs = options.epochs or round(np.clip(crops / CROPS_AN_EPOCH, MIN_CROPS_SEEN / crops, MAX_CROPS_SEEN / crops))
    given = options.model_dump(include={"flip", "seed", "device"}, exclude_none=True)
    training = TrainOptions.parse(data=run.crops, out=run.path, resume=run.record.exists(), epochs=epochs, **given)
    outcome = train_model(training, stops_early=not options.epochs, says_how_to_resume=False).outcome
    named = [row for row in outcome.get("val_classes", []) if row["label"] != REJECTED]
    if len(named) < 2 or sum(row["groups"] for row in named) < MIN_HELD_OUT_TRACKS:
        return {"top1": None}
    return {"top1": float(np.average([row["top1"] for row in named], weights=[row["count"] for row in named]))}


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


def command(options: TeachOptions) -> None:
    """A large pretrained detector, the teacher, labels the objects in your footage. A small detector and a small
    recognizer are then trained on those labels.
    """

    keep_freed_memory()
    prepare_opencv()
    figures = teach_models(options)
    if options.as_json:
        print_json(figures)
        return
    tracks = ", ".join(f"{name} {count}" for name, count in figures["tracks"].items())
    print(f"Model-labelled tracks: {tracks}; {figures['unsorted']} unclear ones were left out")
    if any((travelling := figures.get("travelling", {})).values()):
        shares = "{wanted:.0%} is of your classes, {others:.0%} is something else, and {unlabelled:.0%} got no label"
        print("Of what travels through the picture,", shares.format(**travelling))
    f1, top1 = figures["agreement"]["f1"], figures["agreement"]["top1"]
    boxes = "not measured" if f1 is None else f"F1 {f1:.2f}"
    names = "not measured, which takes more tracks of two classes" if top1 is None else f"{top1:.0%}"
    print(f"Agreement with the labels on what was held out, which is not accuracy: boxes {boxes}, names {names}")
    print("See what it learnt from in {examples}, and correct that with: edgecaps review {crops}".format(**figures))
    print("Wrote {detector} and {model}. Watch them with: edgecaps run {run} --source VIDEO --show".format(**figures))
