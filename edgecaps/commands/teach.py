"""`edgecaps teach`"""

import gc
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from edgecaps.commands.printing import print_json
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.commands.train import TrainOptions, train_model
from edgecaps.data.tiles.tile import Tile
from edgecaps.options.base import CommandOptions, File, Flag, Text
from edgecaps.options.training import Count, Device, Seed
from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.resuming import advising_on_stop, check_resume_or_overwrite
from edgecaps.teaching import checks
from edgecaps.teaching.answers import Answers
from edgecaps.teaching.lesson import Lesson
from edgecaps.teaching.opening import open_teacher
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.student import Student
from edgecaps.teaching.survey import survey
from edgecaps.teaching.teacher import DEFAULT_TEACHER, Teacher, columns_of
from edgecaps.teaching.tiles import ask_teacher
from edgecaps.teaching.trial import choose_picture
from edgecaps.teaching.videos import Video, find_videos, record
from edgecaps.teaching.workspace import Workspace
from edgecaps.training.distributed import DistributedContext, distributed_context
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.crop_files import REJECTED, UNSORTED
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.system.addresses import split_login, with_variables
from edgecaps_runtime.system.files import check_writable, sha256

log = logging.getLogger(__name__)

# The recognizer gets an epoch for every CROPS_AN_EPOCH crops, within limits on the crops of all epochs together.
CROPS_AN_EPOCH, MIN_CROPS_SEEN, MAX_CROPS_SEEN = 600, 6000, 90_000
MIN_HELD_OUT_TRACKS = 20  # Agreement on fewer says too little to be given.


def _names(given: Any) -> Any:
    """Splits comma-separated names, given as one string or a list of strings, and removes duplicates."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError("it takes names between commas, as in car,truck")
    names = {name.strip().casefold(): name.strip() for text in texts for name in text.split(",") if name.strip()}
    if not names:
        raise ValueError("it needs a name, as in car,truck")
    return list(names.values())


class TeachOptions(CommandOptions):
    data: Annotated[
        Text, Flag("The footage to learn from: a video, a folder of videos, or a camera.", "SOURCE", argument=True)
    ]
    classes: Annotated[
        list[str],
        BeforeValidator(_names),
        Flag("The classes to learn, separated by commas. Each must be a class that the teacher knows.", "car,truck"),
    ]
    out: Annotated[File, Flag("The run folder to write the models to.", "DIR")]
    teacher: Annotated[
        Text,
        Flag(
            "The pretrained detector that labels the footage: a transformers model (a Hugging Face name or a "
            "folder), or a YOLO .onnx file.",
            "NAME",
        ),
    ] = DEFAULT_TEACHER
    last: Annotated[
        int | None,
        Field(ge=1),
        Flag("Use only the frames before frame N of each video. Frames are counted from 0.", "N"),
    ] = None
    ask: Annotated[int, Field(ge=1, le=10_000), Flag("The maximum number of frames for the teacher to label.", "N")] = (
        400
    )
    steps: Annotated[
        Count | None,
        Flag("How many steps to train the detector for. Default: up to 1,100 to 5,000, by the number of boxes."),
    ] = None
    epochs: Annotated[
        Count | None, Flag("How many epochs to train the recognizer for. Default: chosen from the number of crops.")
    ] = None
    flip: Annotated[
        bool,
        Flag("Mirror crops during training, which is the default. Use --no-flip for classes that differ by direction."),
    ] = True
    seed: Seed = 0
    device: Device = None
    resume: Annotated[
        bool, Flag("Continue from where teaching stopped. Repeating the same command also continues without this flag.")
    ] = False
    overwrite: Annotated[
        bool, Flag("Replace the models in --out. The old models stay until the new ones are complete.")
    ] = False


def teach(data: str | Path, **options: Any) -> dict[str, Any]:
    """Returns what `edgecaps teach --json` prints. `options` are its flags, such as `classes="car,truck"`."""
    return teach_models(TeachOptions.parse(data=data, **options))


def teach_models(options: TeachOptions) -> dict[str, Any]:
    run = RunFolder(options.out)
    videos = find_videos(options.data)
    work = Workspace(run, _plan(options, videos))
    if _is_finished(work, options):
        log.info("%s is already finished.", run.path)
        return _summary(run)
    with distributed_context(options.device) as context, advising_on_stop("The same command goes on from here."):
        if context.size > 1:
            raise UserError("Teaching takes one process. Start it without torchrun.")
        if work.can_resume and "detector" in work.state:
            work.begin(may_replace=options.overwrite)
        else:
            _train_detector(work, videos, options, context)
            gc.collect()  # The tiles take a gigabyte.
        if "recognizer" not in work.state:
            work.note(recognizer=_train_recognizer(work.staged, options))
    state = work.state
    f1 = state["detector"]["f1"] if state["detector"]["held_out"] else None
    figures = {
        "teacher": options.teacher,
        "frames": state["frames"],
        "tracks": _wanted_tracks(work),
        "others": state["tracks"].get(REJECTED, 0),
        "unsorted": state["tracks"].get(UNSORTED, 0),
        "travelling": state["travelling"],
        "agreement": {"f1": f1} | state["recognizer"],
    }
    work.staged.write(work.staged.teaching, {"plan": work.plan, "figures": figures})
    work.finish()
    checks.warn_of_gaps(figures["tracks"], figures["travelling"], run.examples)
    return _summary(run)


def _plan(options: TeachOptions, videos: Sequence[Video] | None) -> dict[str, Any]:
    """Returns the inputs that determine the result."""
    source: list[str] | str
    if videos:
        source = [video.key for video in videos]
    else:
        address, *_ = split_login(with_variables(options.data))
        source = sha256(address.encode())  # It may hold a token.
    flags = options.model_dump(include={"teacher", "last", "ask", "steps", "epochs", "flip", "seed"})
    return {"source": source, "classes": [name.casefold() for name in options.classes], **flags}


def _is_finished(work: Workspace, options: TeachOptions) -> bool:
    """Also refuses to replace older models, unless this `teach` has --overwrite, or had it before it was stopped."""
    run = work.run
    check_resume_or_overwrite(options.resume, options.overwrite)
    check_writable(run.model if run.path.exists() else run.path)
    if options.overwrite or (work.state.get("plan") == work.plan and work.state.get("may_replace")):
        return False
    if options.resume and run.teaching.exists() and run.read(run.teaching).get("plan") == work.plan:
        return True
    if any(path.exists() for path in (*run.files, run.crops)):
        raise UserError(f"{run.path} already holds a run. Add --overwrite, or choose another --out.")
    return False


def _train_detector(
    work: Workspace, videos: Sequence[Video] | None, options: TeachOptions, context: DistributedContext
) -> None:
    """Asks the teacher, trains the detector and cuts the crops, or does what is left of that."""
    teacher = open_teacher(options.teacher, context)
    columns = columns_of(options.classes, teacher)
    work.begin(may_replace=options.overwrite)
    lessons, tiles = _ask(work, videos or [_recording(work, options)], teacher, columns, options)
    del teacher
    work.note(classes=list(columns), frames=sum(len(lesson.labels) for lesson in lessons))
    try:
        checks.check_boxes(sum(lesson.sure_boxes for lesson in lessons), work.state["frames"], options.classes)
        student = Student(work.staged, lessons, tiles, options.steps, options.seed, context)
        if "travelling" not in work.state:
            work.note(**student.sort_tracks(list(columns), options.teacher))
        checks.check_tracks(_wanted_tracks(work), work.state["travelling"], work.staged.examples)
        figures = student.train_second_detector()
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
    ask = Answers(work.path / "answers", teacher, columns).ask
    surveys, trials = survey(videos, options.last)
    pictures = {
        size: choose_picture(size, surveys, own, ask) if teacher.takes_any_size else Picture.whole(size)
        for size, own in trials.items()
    }
    return ask_teacher(surveys, pictures, options.ask, ask, options.seed)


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
    files = {name: str(getattr(run, name)) for name in ("model", "detector", "crops", "examples")}
    return {"run": str(run.path), **files, **run.read(run.teaching)["figures"]}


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
    travelling = figures.get("travelling", {})
    if any(travelling.values()):
        shares = "{wanted:.0%} is of your classes, {others:.0%} is something else, and {unlabelled:.0%} got no label"
        print("Of what travels through the picture,", shares.format(**travelling))
    f1, top1 = figures["agreement"]["f1"], figures["agreement"]["top1"]
    boxes = "not measured" if f1 is None else f"F1 {f1:.2f}"
    names = "not measured, which takes more tracks of two classes" if top1 is None else f"{top1:.0%}"
    print(f"Agreement with the labels on what was held out, which is not accuracy: boxes {boxes}, names {names}")
    print("See what it learnt from in {examples}, and correct that with: edgecaps review {crops}".format(**figures))
    print("Wrote {detector} and {model}. Watch them with: edgecaps run {run} --source VIDEO --show".format(**figures))
