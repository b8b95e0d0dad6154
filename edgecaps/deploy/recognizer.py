"""The export of a recognizer: it chooses crops, converts the model, checks its accuracy and builds the engine."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx

from edgecaps.data.dataset import Purpose
from edgecaps.data.decode import crop_set
from edgecaps.data.load import load_data
from edgecaps.options.export import ExportOptions
from edgecaps.progress import spinner
from edgecaps.protected import check_model_output
from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.search import model_path
from edgecaps_calibration.sets import CropSet, is_crop_set, weaknesses
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_export.convert import GateFailed, Recipe, convert_within_gate
from edgecaps_export.gate import Gate, Row
from edgecaps_export.graphs import describe, info_of, load_graph, on_cpu, probe_crops, shape_of
from edgecaps_export.portability import check_portable
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference import recognizer
from edgecaps_runtime.inference.metadata import INPUT
from edgecaps_runtime.inference.onnx_runtime import NoOnnxRuntime
from edgecaps_runtime.inference.recognizer import to_input
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT
from edgecaps_runtime.system.files import check_writable, write_bytes

if TYPE_CHECKING:
    from edgecaps.deploy.detector import ExportedDetector

log = logging.getLogger(__name__)
MAX_CALIBRATION, MAX_HELD_OUT = 2048, 10_000


def warn_of_weaknesses(calibration: CropSet, model: recognizer.Recognizer) -> None:
    for weakness in weaknesses(calibration, model.scores(calibration.crops).argmax(axis=1), len(model.classes)):
        log.warning("%s", weakness)


@dataclass(frozen=True)
class Exported:
    model: Path  # This is the recognizer, or the detector if there is no recognizer.
    engine: Path | None
    rows: list[Row]  # These are the rows of the accuracy gate's table.
    # The gate used this many crops that training never saw. With 0, accuracy was not checked.
    held_out: int
    detector: "ExportedDetector | None" = None
    # If there were no unseen crops, the gate measured agreement with the FP32 model on this many crops that training
    # did see.
    trained_on: int = 0
    bundle: Path | None = None


def export_recognizer(model: Path, options: ExportOptions, on_written: Callable[[Exported], None] | None) -> Exported:
    calibration, trt = options.calibration, options.trt
    source, original = _original(model, options.precision)
    had = info_of(original).precision
    precision = options.precision or had
    converts = precision != had
    if converts and had != "fp32":
        raise UserError(f"{source} is already {had}. Make {precision} from the FP32 model that it came from.")
    if calibration and not (converts and precision == "int8"):
        raise UserError("--calibration is for making INT8 from an FP32 model. Add --precision int8, or leave it out.")
    target = options.out or (source.with_suffix(f".{precision}.onnx") if converts else source)
    if target.suffix != ".onnx" or (converts and target.resolve() == source.resolve()):
        raise UserError(f"Cannot write the model to {target}. Give --out a name of its own that ends in .onnx.")
    check_model_output(target, source)
    if options.out and target.is_file():
        _check_nobody_is_lost(target, original)
    if trt or target != source:
        check_writable(target)

    calibrates = converts and precision == "int8"
    calibration_set, held_out, is_unseen = _crops(original, source, calibration, options.val, calibrates)
    if converts:
        if model.is_dir() and RunFolder(model).has_detector:
            describe(original, replace(info_of(original), has_detector=True))
        recipe = Recipe(precision, calibration_set, options.method, options.keep_float)
        result, rows = _convert(original, recipe, Gate(original, held_out, options.max_drop), target)
    else:
        check_portable(original)
        result, rows = original, _judge_unchanged(original, source, held_out, options)
    content = result.SerializeToString()
    if not target.exists() or target.read_bytes() != content:
        write_bytes(target, content)
    judged = len(held_out or ()) if rows else 0
    exported = Exported(target, None, rows, judged if is_unseen else 0, trained_on=0 if is_unseen else judged)
    if on_written:
        on_written(exported)
    if not trt:
        return exported
    _require_tensorrt(target)
    engine = target.with_suffix(".engine")
    samples = {INPUT: to_input(held_out.crops if held_out else probe_crops(shape_of(result)))}
    with spinner("Building the engine") as on_phase:
        build_engine(target, engine, BuildOptions(options.max_batch, options.workspace_mb, on_phase), samples)
    return replace(exported, engine=engine)


def _check_nobody_is_lost(target: Path, replacement: onnx.ModelProto) -> None:
    old = info_of(load_graph(target))
    if old.head == "arcface" and (lost := sorted(set(old.classes) - set(info_of(replacement).classes))):
        raise UserError(f"{target} has enrolled classes that would be lost: {some(lost)}. Give --out another name.")


def _original(model: Path, precision: str | None) -> tuple[Path, onnx.ModelProto]:
    """Returns the path and the graph of the model to export.

    For an FP32 export of a run folder, the graph is traced again and checked against torch, if torch is installed.
    """
    run = RunFolder(model)
    if precision in (None, "fp32") and run.weights.is_file() and find_spec("torch"):
        from edgecaps.training.artifacts import trace_run

        return run.model, trace_run(run)
    source = model_path(model)
    return source, load_graph(source)


def _crops(
    original: onnx.ModelProto, source: Path, calibration: str | Path | None, val: str | Path | None, calibrates: bool
) -> tuple[CropSet | None, CropSet | None, bool]:
    """Returns the calibration crops, the accuracy gate's crops, and whether training never saw the gate's crops.

    The gate's crops include no calibration crops.
    """
    run, shape = RunFolder(source.parent), shape_of(original)
    load = partial(load_data, labelled=False, framing=info_of(original).framing, frames=shape.frames)
    held_out, sizes = None, info_of(original).sizes(shape)

    def drawn_from(data: str | Path, purpose: Purpose, count: int) -> CropSet:
        crops = crop_set(load(data, purpose), shape, count)
        return crops if is_crop_set(Path(data)) else crops.at_sizes(sizes, shape)

    learnt_held_out = not val and run.record.exists() and run.read_record().get("learnt_held_out", False)
    is_unseen = bool(val) or (run.held_out.exists() and not learnt_held_out)
    if data := val or next(filter(Path.exists, (run.held_out, run.refitted)), None):
        held_out = drawn_from(data, "test", MAX_HELD_OUT)
        held_out = (
            _of_known_classes(held_out, original, data, must_match=bool(val)) if is_unseen else CropSet(held_out.crops)
        )
    if not calibrates:
        return None, held_out, is_unseen
    if not calibration and not run.calibration.exists():
        raise UserError(
            f"INT8 needs calibration crops, and {source} is not in its run folder. "
            "Add --calibration DATA: some hundred crops, which need no labels."
        )
    drawn = drawn_from(calibration or run.calibration, "train", MAX_CALIBRATION)
    if held_out is None and len(drawn) >= 10:
        is_held = np.random.default_rng(0).permutation(len(drawn)) < len(drawn) // 4
        drawn, held_out = drawn[~is_held], CropSet(drawn.crops[is_held])
        is_unseen = bool(calibration) and Path(str(calibration)).resolve() != run.calibration.resolve()
    warn_of_weaknesses(drawn, on_cpu(original))
    return drawn, held_out and held_out.without(drawn), is_unseen


def _of_known_classes(crops: CropSet, model: onnx.ModelProto, data: object, *, must_match: bool) -> CropSet | None:
    if crops.labels is None:
        return crops
    classes = info_of(model).classes
    known = crops[np.isin(crops.labels, classes)]
    if not known and must_match:
        raise UserError(f"No label of {data} is among the model's classes, {some(list(classes))}. Check --val.")
    return known or None


def _judge_unchanged(
    model: onnx.ModelProto, source: Path, held_out: CropSet | None, options: ExportOptions
) -> list[Row]:
    try:
        rows = [Gate(model, held_out, options.max_drop).judge(info_of(model).precision, model)]
    except NoOnnxRuntime:
        # An engine can be built without onnxruntime. The build then warns that its outputs were not compared.
        if options.trt:
            return []
        raise
    if not rows[0].passed:
        raise GateFailed(f"{source} gives scores that are not finite. Train or export it again.", rows)
    return rows


def _convert(original: onnx.ModelProto, recipe: Recipe, gate: Gate, target: Path) -> tuple[onnx.ModelProto, list[Row]]:
    try:
        with spinner(f"Converting to {recipe.precision}"):
            return convert_within_gate(original, recipe, gate)
    except GateFailed as failure:
        if not target.exists():
            raise
        raise GateFailed(f"{failure}\n{target} is from an earlier export, and is unchanged.", failure.rows) from None


def _require_tensorrt(written: Path) -> None:
    try:
        TensorRT.find()
    except UserError as error:
        raise UserError(
            f"{written} is written, but no engine: {error}\n"
            f"Or copy it to the device and run there: edgecaps export {written.name} --trt"
        ) from error
