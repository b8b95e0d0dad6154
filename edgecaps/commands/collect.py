"""`edgecaps collect`"""

import logging
import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import Field

from edgecaps.commands.printing import print_json, print_result
from edgecaps.commands.process import prepare_opencv
from edgecaps.data.dataset import Sample
from edgecaps.data.footage.clips import is_video
from edgecaps.data.formats.folders import files_under, read_folder, subfolders
from edgecaps.live.cameras import build_pipeline
from edgecaps.live.detectors import build_detector, detector_kind
from edgecaps.live.models import Models
from edgecaps.live.running import build_runner, watch
from edgecaps.options.base import (
    File,
    Flag,
)

# The type checker only sees the options that all detectors or all file outputs share, so other code cannot depend on a
# particular detector or output.
from edgecaps.options.cameras import CameraTable, PipelineOptions, RunOptions
from edgecaps.options.outputs import MaxCropsMb, Show
from edgecaps.progress import progress_bar
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.face.detector import faces_in_photo
from edgecaps_runtime.detectors.face.yunet import YuNet
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.drawing.overlay import with_coordinates
from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.imaging.colour import to_bgr
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import DamagedImage
from edgecaps_runtime.inference.metadata import OVERVIEW, UNSORTED
from edgecaps_runtime.result import Result
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.crops import TrackCrops
from edgecaps_runtime.sources.parse import video_file
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Array, Box

log = logging.getLogger(__name__)

MIN_OBJECT_SIDE = 8


class CollectOptions(PipelineOptions):
    out: Annotated[File, Flag("The folder to save the crops in.", "DIR")]
    model: Annotated[
        File | None,
        Flag("Sort the crops into class folders by this model's predictions, and cut them with its aspect and margin."),
    ] = None
    aspect: Annotated[
        float | None,
        Field(ge=0, le=100),
        Flag("Grow each box to this ratio of width to height. 0 keeps each box's own shape. Default: 1."),
    ] = None
    margin: Annotated[
        float | None, Field(ge=0.1, le=10), Flag("Enlarge each box by this factor before cropping. Default: 1.")
    ] = None
    per_track: Annotated[int, Field(ge=1, le=1000), Flag("The maximum number of crops to save from one track.")] = 6
    max_crops_mb: MaxCropsMb = 500
    show: Show = False


class _Observer:
    """A sink that records the objects' sizes, the frame with the most objects, and any errors from damaged video."""

    def __init__(self) -> None:
        self.sides: Counter[int] = Counter()
        self.busiest: Result | None = None
        self.damage: list[str] = []

    def write(self, result: Result) -> None:
        self.sides.update(_longer_side(found.box) for found in result.objects)
        if self.busiest is None or len(result.objects) > len(self.busiest.objects):
            self.busiest = result

    def close(self) -> None:
        """Does nothing, since the caller reads the attributes after the run."""


def collect_crops(options: CollectOptions) -> dict[str, Any]:
    """Saves the crops, and returns what `edgecaps collect --json` prints."""
    with Models.of(options.model, options.backend) if options.model else Models(options.backend) as models:
        if models.recognizer is None:
            aspect = 1.0 if options.aspect is None else max(options.aspect, 0.01) if options.aspect else None
            return _collect(options, Framing(aspect, options.margin or 1.0), models)
        if options.aspect is not None or options.margin is not None:
            raise UserError("A model brings its own framing. Leave out --aspect and --margin, or --model.")
        return _collect(options, models.recognizer.info.framing, models)


def _collect(options: CollectOptions, framing: Framing, models: Models) -> dict[str, Any]:
    cameras = options.each_camera()
    photos = [camera for camera in cameras if os.path.isdir(camera.source) and subfolders(Path(camera.source))]
    if any(options.out.resolve().is_relative_to(Path(camera.source).resolve()) for camera in photos):
        raise UserError(f"{options.out} lies within the photos that it would be cut from. Choose another --out.")
    if any(
        os.path.isdir(camera.source) and options.out.resolve() == Path(camera.source).resolve() for camera in cameras
    ):
        raise UserError(f"{options.out} holds the frames that the crops would be cut from. Choose another --out.")
    if photos and len(photos) < len(cameras):
        raise UserError("Class folders and other sources cannot be collected at once. Run the command for each.")
    folder, observer = CropFolder(options.out, framing, options.max_crops_mb), _Observer()
    overview = None
    if photos:
        for camera in photos:
            _from_class_folders(camera, options, models, folder, observer)
    else:
        runner = build_runner(options, models)
        # Without a recognizer, crops are left unsorted, so that the classes that a YOLO detector predicts are not
        # mistaken for a person's labels.
        label = None if models.recognizer else UNSORTED
        _from_video(runner, TrackCrops(folder, runner.pipeline.setups, options.per_track, label), options, observer)
        if busiest := observer.busiest:
            overview = options.out / OVERVIEW
            write_bytes(overview, cv2.imencode(".jpg", with_coordinates(busiest))[1].tobytes())
    saved = {"crops": folder.saved, "out": str(folder.path), "frame": overview and str(overview)}
    if observer.damage:
        raise PartialResult(" ".join(observer.damage), saved | _sizes(observer.sides))
    return saved | _sizes(observer.sides)


def _from_video(runner: Runner, crops: TrackCrops, options: CollectOptions, observer: _Observer) -> None:
    sinks: list[Sink] = [runner.queued(crops, options.out, needs_picture=True), observer]
    try:
        watch(runner, RunOptions.parse(show=options.show), sinks, options.max_frames)
    except PartialResult as damage:
        observer.damage.append(str(damage))


def _from_class_folders(
    camera: CameraTable, options: CollectOptions, models: Models, folder: CropFolder, observer: _Observer
) -> None:
    """Saves crops from the photos and videos in class folders. Every track of a video gets its folder's class."""
    source = Path(camera.source)
    videos, photos = list(filter(is_video, files_under(source))), read_folder(source)
    if not videos and not photos:
        raise UserError(f"{source} holds no photos or videos. Give a folder with a folder of them for each class.")
    if photos and videos and detector_kind(camera, models) == "motion":
        log.warning("Nothing moves in a photo, so %d in %s are passed over. See --detector.", len(photos), source)
    elif photos:
        _from_photos(source, photos, _photo_detector(camera, models), folder, observer.sides)
    for video in videos:
        *parents, _ = video.relative_to(source).parts
        runner = Runner(
            [video_file(str(video))], build_pipeline([camera.model_copy(update={"source": str(video)})], models)
        )
        label = parents[0] if parents else None if models.recognizer else UNSORTED
        crops = TrackCrops(folder, runner.pipeline.setups, options.per_track, label)
        before = folder.saved
        _from_video(runner, crops, options, observer)
        if runner.stop.is_set():
            return
        if folder.saved == before and not folder.is_full:
            log.warning("Nothing was found in %s.", video)


def _photo_detector(options: CameraTable, models: Models) -> Callable[[Array], list[Box]]:
    if detector_kind(options, models) == "motion":
        raise UserError("Nothing moves in a folder of photos. Choose --detector yolo, face, glyphs or fixed.")
    if options.detector == "face":
        return partial(faces_in_photo, YuNet(options.detector_model))
    # Each photo gets a new detector, because a fixed detector scales its boxes by each picture's size relative to the
    # first picture that it saw.
    if options.detector == "fixed":
        return lambda image: build_detector(options, models)(View(image)).boxes.tolist()
    detector = build_detector(options, models)
    find = detector.in_photo if isinstance(detector, LearnedDetector) else lambda image: detector(View(image))
    return lambda image: (found := find(image))[~found.is_weak].boxes.tolist()


def _from_photos(
    source: Path, samples: list[Sample], find: Callable[[Array], list[Box]], folder: CropFolder, sides: Counter[int]
) -> None:
    """Saves the largest detection in each photo under its folder's class. Smaller detections may be bystanders."""
    with progress_bar("Cutting crops", len(samples)) as advance:
        for sample in samples:
            advance(1)
            try:
                image = to_bgr(sample.read())
            except DamagedImage as error:
                log.warning("Skipped: %s", error)
                continue
            if not (boxes := [inside for box in find(image) if (inside := clip(box, image))]):
                log.warning("Skipped: nothing was found in %s", sample.name)
                continue
            box = max(boxes, key=_longer_side)
            sides[_longer_side(box)] += 1
            parts = Path(sample.name).relative_to(source).parts
            folder.save(folder.cut(image, box), *(parts if len(parts) > 1 else (UNSORTED, *parts)))


def _longer_side(box: Box) -> int:
    return round(max(box[2] - box[0], box[3] - box[1]))


def _sizes(sides: Counter[int]) -> dict[str, Any]:
    if not sides:
        log.warning("Nothing was found. Try another --detector; motion needs a fixed camera and moving objects.")
        return {"side_pixels": None}
    ordered = sorted(sides)
    shares = np.cumsum([sides[side] for side in ordered]) / sides.total()
    low, median, high = (ordered[np.searchsorted(shares, share)] for share in (0.1, 0.5, 0.9))
    if median < MIN_OBJECT_SIDE:
        log.warning(
            "Most objects are under %d pixels, which is too small to recognize. Move closer, zoom in, "
            "or raise the camera's resolution.",
            MIN_OBJECT_SIDE,
        )
    return {"side_pixels": {"p10": low, "median": median, "p90": high}}


def command(options: CollectOptions) -> None:
    """The source is a video, a camera, or a folder of photos with one subfolder for each class. Label the crops with
    `edgecaps review`, and then train on them with `edgecaps train`.
    """

    prepare_opencv()
    print_result(lambda: collect_crops(options), print_json if options.as_json else _print_figures)


def _print_figures(figures: dict[str, Any]) -> None:
    out = Path(figures["out"])
    print(f"Saved {figures['crops']} crops in {out}")
    if sides := figures["side_pixels"]:
        print("The objects' longer side: {median} px, and from {p10} to {p90} for most".format(**sides))
    if figures["frame"]:
        print(f"A frame with coordinates, for placing zones: {figures['frame']}")
    if (out / UNSORTED).exists():
        print(f"Label them with: edgecaps review {out}")
