"""`edgecaps collect`: saves crops from video, or from class folders of photos and videos."""

import logging
import os
from collections import Counter
from dataclasses import dataclass, field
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
from edgecaps.live.detectors import build_photo_detector, detector_kind
from edgecaps.live.file_progress import FileProgress
from edgecaps.live.models import Models
from edgecaps.live.running import build_runner, watch
from edgecaps.options.base import File, Flag
from edgecaps.options.cameras import CameraTable, PipelineOptions, RunOptions
from edgecaps.options.outputs import MaxCropsMb, Show
from edgecaps.progress import progress_bar
from edgecaps_runtime.drawing.overlay import with_coordinates
from edgecaps_runtime.errors import PartialResult, UserError
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.imaging.colour import to_bgr
from edgecaps_runtime.imaging.crop_files import OVERVIEW, UNSORTED
from edgecaps_runtime.imaging.cropping import clip
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import DamagedImage
from edgecaps_runtime.result import Result
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.crops import TrackCrops
from edgecaps_runtime.sources.parse import video_file
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Box

log = logging.getLogger(__name__)

MIN_OBJECT_SIDE = 8


class CollectOptions(PipelineOptions):
    out: Annotated[File, Flag("The folder to save the crops in.", "DIR")]
    model: Annotated[File | None, Flag("Sort the crops by this model's predictions, and use its framing.")] = None
    aspect: Annotated[
        float | None,
        Field(ge=0, le=100),
        Flag("Grow each box to this width over height. 0 keeps its shape. Default: 1."),
    ] = None
    margin: Annotated[float | None, Field(ge=0.1, le=10), Flag("Enlarge each box by this factor. Default: 1.")] = None
    per_track: Annotated[int, Field(ge=1, le=1000), Flag("The maximum number of crops to save from one track.")] = 6
    max_crops_mb: MaxCropsMb = 500
    show: Show = False


def _collect(options: CollectOptions) -> dict[str, Any]:
    overview = None
    with Models.of(options.model, options.backend) if options.model else Models(options.backend) as models:
        framing = _framing(options, models)
        class_folders = _class_folders(options)
        collector = _Collector(options, models, CropFolder(options.out, framing, options.max_crops_mb))
        if class_folders:
            for camera in class_folders:
                collector.from_class_folders(camera)
        else:
            runner = build_runner(options, models, dated=False)
            collector.from_video(runner, None, FileProgress(runner, options))
            if collector.busiest:
                overview = options.out / OVERVIEW
                write_bytes(overview, cv2.imencode(".jpg", with_coordinates(collector.busiest))[1].tobytes())
    figures = {
        "crops": collector.folder.saved,
        "out": str(collector.folder.path),
        "frame": str(overview) if overview else None,
        "side_pixels": _side_percentiles(collector.sides),
    }
    if collector.damage:
        raise PartialResult(" ".join(collector.damage), figures)
    return figures


def _framing(options: CollectOptions, models: Models) -> Framing:
    if models.recognizer:
        if options.aspect is not None or options.margin is not None:
            raise UserError("A model brings its own framing. Leave out --aspect and --margin, or --model.")
        return models.recognizer.info.framing
    aspect = None if options.aspect == 0 else max(options.aspect or 1.0, 0.01)
    return Framing(aspect, options.margin or 1.0)


def _class_folders(options: CollectOptions) -> list[CameraTable]:
    """Checks the sources, and returns those that hold a folder for each class: either all of them, or none."""
    cameras = options.each_camera()
    out = options.out.resolve()
    folders = [camera for camera in cameras if os.path.isdir(camera.source)]
    class_folders = [camera for camera in folders if subfolders(Path(camera.source))]
    if any(out.is_relative_to(Path(camera.source).resolve()) for camera in class_folders):
        raise UserError(f"{options.out} lies within the photos that it would be cut from. Choose another --out.")
    if any(out == Path(camera.source).resolve() for camera in folders):
        raise UserError(f"{options.out} holds the frames that the crops would be cut from. Choose another --out.")
    if 0 < len(class_folders) < len(cameras):
        raise UserError("Class folders and other sources cannot be collected at once. Run the command for each.")
    return class_folders


@dataclass
class _Collector:
    """Saves the crops. It is also a sink, so that it sees the objects in video."""

    options: CollectOptions
    models: Models
    folder: CropFolder
    sides: Counter[int] = field(default_factory=Counter)  # how many objects have each longer side, in pixels
    busiest: Result | None = None  # the frame with the most objects
    damage: list[str] = field(default_factory=list)  # the errors of damaged videos

    def write(self, result: Result) -> None:
        self.sides.update(_longer_side(found.box) for found in result.objects)
        if self.busiest is None or len(result.objects) > len(self.busiest.objects):
            self.busiest = result

    def close(self) -> None:
        pass

    def from_video(self, runner: Runner, label: str | None, *others: Sink) -> None:
        if not (label or self.models.recognizer):
            label = UNSORTED  # The classes that a YOLO predicts must not be mistaken for a person's labels.
        crops = TrackCrops(self.folder, runner.pipeline.setups, self.options.per_track, label)
        sinks: list[Sink] = [runner.queued(crops, self.options.out, needs_picture=True), self, *others]
        try:
            watch(runner, RunOptions.parse(show=self.options.show), sinks, self.options.max_frames)
        except PartialResult as damage:
            self.damage.append(str(damage))

    def from_class_folders(self, camera: CameraTable) -> None:
        """Every track of a video gets its folder's class."""
        source = Path(camera.source)
        videos = list(filter(is_video, files_under(source)))
        photos = read_folder(source)
        if not videos and not photos:
            raise UserError(f"{source} holds no photos or videos. Give a folder with a folder of them for each class.")
        if photos and videos and detector_kind(camera, self.models) == "motion":
            log.warning("Nothing moves in a photo, so %d in %s are passed over. See --detector.", len(photos), source)
        elif photos:
            self._from_photos(camera, photos)
        for video in videos:
            parts = video.relative_to(source).parts
            runner = Runner([video_file(str(video))], build_pipeline([camera], self.models))
            before = self.folder.saved
            self.from_video(runner, parts[0] if len(parts) > 1 else None)
            if runner.stop.is_set():
                return
            if self.folder.saved == before and not self.folder.is_full:
                log.warning("Nothing was found in %s.", video)

    def _from_photos(self, camera: CameraTable, photos: list[Sample]) -> None:
        """Saves only the largest detection in each photo, since smaller ones may be bystanders."""
        find = build_photo_detector(camera, self.models)
        with progress_bar("Cutting crops", len(photos)) as advance:
            for photo in photos:
                advance(1)
                try:
                    image = to_bgr(photo.read())
                except DamagedImage as error:
                    log.warning("Skipped: %s", error)
                    continue
                clipped = [clip(box, image) for box in find(image)]
                box = max(filter(None, clipped), key=_longer_side, default=None)
                if box is None:
                    log.warning("Skipped: nothing was found in %s", photo.name)
                    continue
                self.sides[_longer_side(box)] += 1
                parts = Path(photo.name).relative_to(camera.source).parts
                if len(parts) == 1:
                    parts = (UNSORTED, *parts)
                self.folder.save(self.folder.cut(image, box), *parts)


def _longer_side(box: Box) -> int:
    return round(max(box[2] - box[0], box[3] - box[1]))


def _side_percentiles(sides: Counter[int]) -> dict[str, int] | None:
    if not sides:
        log.warning("Nothing was found. Try another --detector; motion needs a fixed camera and moving objects.")
        return None
    ordered = sorted(sides)
    shares = np.cumsum([sides[side] for side in ordered]) / sides.total()
    low, median, high = (ordered[np.searchsorted(shares, share)] for share in (0.1, 0.5, 0.9))
    if median < MIN_OBJECT_SIDE:
        log.warning(
            "Most objects are under %d pixels, which is too small to recognize. Move closer, zoom in, "
            "or raise the camera's resolution.",
            MIN_OBJECT_SIDE,
        )
    return {"p10": low, "median": median, "p90": high}


def command(options: CollectOptions) -> None:
    """The source is a video, a folder of videos, a camera, or a folder of photos with one subfolder for each class.
    Label the crops with `edgecaps review`, and then train on them with `edgecaps train`.
    """
    prepare_opencv()
    print_result(lambda: _collect(options), print_json if options.as_json else _print_figures)


def _print_figures(figures: dict[str, Any]) -> None:
    out = Path(figures["out"])
    print(f"Saved {figures['crops']} crops in {out}")
    if sides := figures["side_pixels"]:
        print("The objects' longer side: {median} px, and from {p10} to {p90} for most".format(**sides))
    if figures["frame"]:
        print(f"A frame with coordinates, for placing zones: {figures['frame']}")
    if (out / UNSORTED).exists():
        print(f"Label them with: edgecaps review {out}")
