"""Checks that no output overwrites or invalidates a command's inputs, or ground truth that people have corrected."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from edgecaps.data.footage.clips import TRUTH_ENDINGS, is_video, truth_beside
from edgecaps.options.cameras import CamerasOptions
from edgecaps.run_folder.folder import RunFolder, is_detector
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference.metadata import METADATA_KEY
from edgecaps_runtime.sources.parse import recording_in
from edgecaps_runtime.system.addresses import with_variables
from edgecaps_runtime.system.files import check_writable

_GSTREAMER_FILE = re.compile(r'location=(?:"([^"]*)"|(\S+))')
_SEQUENCE_FILES = {"gt.txt", "labels.txt", "seqinfo.ini"}


def inputs_of(options: CamerasOptions, model: Path | None) -> Iterator[Path]:
    """Yields every file that the options make a command read, and the other files of the model's run folder."""
    if options.config_file:
        yield options.config_file
    if model:
        yield model
        yield from RunFolder(model.parent).files
    cameras = options.each_camera()
    for camera in [*cameras, *options.cameras]:
        if camera.detector_model:
            yield camera.detector_model
        yield Path(camera.source)
        yield from (Path(quoted or plain) for quoted, plain in _GSTREAMER_FILE.findall(camera.source))
    for camera in cameras:
        source = Path(with_variables(camera.source))
        yield source
        yield from recording_in(source)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in inputs if os.path.exists(path)]
    taken: set[Path] = set()
    for path in outputs:
        if path.resolve() in taken or (path.exists() and any(map(path.samefile, existing))):
            raise UserError(f"{path} is an input or another output, and would be overwritten. Choose another name.")
        if is_video(path) and path.resolve().parent in map(Path.resolve, existing) and recording_in(path.parent):
            raise UserError(f"{path} would become a part of the recording in its folder. Choose another folder.")
        if truth := _truth_spoilt_by(path) or _truth_spoilt_by(path.resolve()):
            raise UserError(
                f"Writing {path} would spoil {truth}, which may be truth that someone has corrected. "
                "Choose another name, or move that away."
            )
        taken.add(path.resolve())


def check_model_output(target: Path, source: Path) -> None:
    """Refuses to overwrite a trained or a third-party model. A converted model can be made again, so it may go."""
    if not target.is_file() or target.samefile(source):
        return
    folder = RunFolder(target.parent)
    is_recognizer = target == folder.model and folder.weights.exists()
    is_trained = is_recognizer or (target == folder.detector and is_detector(target))
    if is_trained or METADATA_KEY.encode() not in target.read_bytes():
        raise UserError(f"{target} is another model, which would be lost. Give --out another name, or move that away.")


def check_report(path: Path | None) -> None:
    if path is None:
        return
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in {".html", ".htm"}:
        raise UserError(f"{path} exists and is no page, and would be overwritten. Give --report a name in .html.")
    check_writable(path)


def _truth_spoilt_by(path: Path) -> Path | None:
    """An output can overwrite a truth file, its class names or its video, or take a name that is read in its place."""
    if path.name in _SEQUENCE_FILES and path.is_file():
        return path
    if is_video(path):
        return truth_beside(path)
    ending = next((ending for ending in (*TRUTH_ENDINGS, ".labels.txt") if path.name.endswith(ending)), None)
    if ending is None or not path.parent.is_dir():
        return None
    stem = path.name.removesuffix(ending)
    has_video = any(file.stem == stem and is_video(file) for file in path.parent.iterdir())
    truths = (path.with_name(stem + ending) for ending in TRUTH_ENDINGS if has_video or ending != ".zip")
    return next(filter(Path.is_file, truths), None)
