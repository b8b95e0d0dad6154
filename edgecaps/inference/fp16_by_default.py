"""The FP16 engine that an FP32 model gets by default, if it agrees with that model."""

import itertools
import logging
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import onnx

from edgecaps.run_folder.folder import RunFolder
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_export.convert import Recipe, convert_graph
from edgecaps_export.fp16 import YOLO_LAYERS, to_fp16
from edgecaps_export.graphs import KEEP_FP32_KEY, convolutions, metadata_of, precision_of, probe_crops
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.boxes import ious
from edgecaps_runtime.inference import Session
from edgecaps_runtime.inference.metadata import DETECTOR_KEY, METADATA_KEY
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from edgecaps_runtime.inference.recognizer import Recognizer
from edgecaps_runtime.inference.tensorrt.engine_file import read_engine, write_engine
from edgecaps_runtime.inference.tensorrt.session import TensorRTSession
from edgecaps_runtime.types import Array, Detections

log = logging.getLogger(__name__)

Check = Callable[[Session], bool]  # whether an engine agrees with the FP32 model

FOOTAGE = Path(__file__).parents[1] / "demo" / "count.mp4"
FRAMES, FRAME_STEP = 4, 25
MAX_SCORE_ERROR = 0.02
MIN_CROPS_ALIKE = 0.99
MIN_BOXES, MIN_IOU = 5, 0.9
MIN_BOXES_ALIKE = 0.9  # NMS may keep another of two boxes whose scores are nearly equal.


def build_in_fp16(model: onnx.ModelProto, path: Path, target: Path, options: BuildOptions) -> bool:
    """Returns whether it wrote the engine `target` from `model`, the graph in `path`."""
    if precision_of(model) != "fp32" or KEEP_FP32_KEY in metadata_of(model) or not convolutions(model):
        return False
    # The engine enters the cache only after its check, so that a killed process leaves no unchecked one there.
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, path.name)
        engine = source.with_suffix(".engine")
        try:
            converted, agrees = _converted(model, path)
            source.write_bytes(converted.SerializeToString())
            build_engine(source, engine, options)
            with closing(TensorRTSession(engine, graphs=False)) as session:
                if not agrees(session):
                    raise UserError("In FP16, its results differ.")
        except UserError as reason:
            log.warning("%s stays in FP32, which is slower. %s", path, str(reason).partition("\n")[0])
            return False
        plan, record = read_engine(engine)
    assert record
    write_engine(target, plan, record)
    log.info("The engine computes in FP16. For FP32, give the file a name that ends in .fp32.onnx.")
    return True


def _converted(model: onnx.ModelProto, path: Path) -> tuple[onnx.ModelProto, Check]:
    metadata = metadata_of(model)
    if DETECTOR_KEY in metadata:  # Every learnt detector has the same small network, whose counts FP16 keeps.
        return convert_graph(model, Recipe("fp16")), lambda engine: True
    with closing(OnnxRuntimeSession(model.SerializeToString(), path)) as original:
        if METADATA_KEY in metadata:
            return convert_graph(model, Recipe("fp16")), _recognizer_check(original, path)
        return to_fp16(model, layers=YOLO_LAYERS), _yolo_check(original, path)


def _recognizer_check(original: Session, path: Path) -> Check:
    """Compares the scores of synthetic crops and, in a run folder, of its calibration crops."""
    recognizer = Recognizer(original, path)
    crops = probe_crops(recognizer.crop_shape)
    unfit = OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile  # missing, damaged or another model's
    with suppress(*unfit), np.load(RunFolder(path.parent).calibration) as stored:
        crops = np.concatenate([crops, stored["images"]], dtype=np.uint8, casting="unsafe")
    expected = recognizer.scores(crops)

    def agrees(engine: Session) -> bool:
        errors = np.abs(Recognizer(engine, path).scores(crops) - expected).max(axis=1)
        return bool(np.isfinite(errors).all() and np.mean(errors <= MAX_SCORE_ERROR) >= MIN_CROPS_ALIKE)

    return agrees


def _yolo_check(original: Session, path: Path) -> Check:
    """Compares the boxes in frames of the demo. On noise, any two detectors would agree that there is nothing."""
    from edgecaps_runtime.detectors import View
    from edgecaps_runtime.detectors.yolo.detector import YoloDetector  # needs OpenCV

    views = [View(image) for image in _frames()]

    def detections(session: Session) -> list[Detections]:
        return list(map(YoloDetector(session, path, [], 1.0, None, joins_riders=False), views))

    expected = detections(original)
    if sum(np.count_nonzero(~found.is_weak) for found in expected) < MIN_BOXES:
        raise UserError("It finds too little in edgecaps' sample of road video to show that FP16 finds the same.")

    def agrees(engine: Session) -> bool:
        pairs = list(zip(expected, detections(engine), strict=True))
        alike = [_are_among(first, second) for pair in pairs for first, second in (pair, pair[::-1])]
        return bool(np.concatenate(alike).mean() >= MIN_BOXES_ALIKE)

    return agrees


def _frames() -> list[Array]:
    from edgecaps_runtime.sources.parse import video_file

    with closing(video_file(str(FOOTAGE))) as video:
        video.open()
        frames = itertools.islice(iter(video.read, None), 0, FRAMES * FRAME_STEP, FRAME_STEP)
        return [frame.image for frame in frames]


def _are_among(found: Detections, others: Detections) -> Array:
    """Returns, for each confident detection, whether one of `others` has its box and its class scores."""
    found = found[~found.is_weak]
    assert found.class_scores is not None and others.class_scores is not None
    errors = np.abs(found.class_scores[:, None] - others.class_scores).max(axis=2)
    return np.asarray(((ious(found.boxes, others.boxes) >= MIN_IOU) & (errors <= MAX_SCORE_ERROR)).any(axis=1))
