"""The export of a recognizer: it converts the model, checks its accuracy and builds the engine."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import onnx

from edgecaps.deploy.crops import choose_crops
from edgecaps.deploy.exported import Exported, build_beside, choose_target
from edgecaps.options.export import ExportOptions
from edgecaps.progress import spinner
from edgecaps.run_folder.folder import RunFolder
from edgecaps.run_folder.search import model_path
from edgecaps_calibration.sets import CropSet
from edgecaps_export.convert import GateFailed, Recipe, convert_within_gate
from edgecaps_export.gate import Gate, Row
from edgecaps_export.graphs import describe, info_of, load_graph, probe_crops, shape_of
from edgecaps_export.portability import check_portable
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.metadata import INPUT
from edgecaps_runtime.inference.onnx_runtime import NoOnnxRuntime
from edgecaps_runtime.inference.recognizer import to_input
from edgecaps_runtime.system.files import check_writable, write_bytes


def export_recognizer(model: Path, options: ExportOptions, on_written: Callable[[Exported], None] | None) -> Exported:
    source, original = _original(model, options.precision)
    info = info_of(original)
    target, new_precision = choose_target(source, options.out, info.precision, options.precision)
    if options.calibration and new_precision != "int8":
        raise UserError("--calibration is for making INT8 from an FP32 model. Add --precision int8, or leave it out.")
    if options.out and target.is_file():
        _check_nobody_is_lost(target, original)
    if options.trt:
        check_writable(target)

    calibration, held_out, is_unseen = choose_crops(original, source, options, calibrates=new_precision == "int8")
    if new_precision:
        if model.is_dir() and RunFolder(model).has_detector:
            describe(original, replace(info, has_detector=True))
        recipe = Recipe(new_precision, calibration, options.method, options.keep_float)
        result, rows = _convert(original, recipe, Gate(original, held_out, options.max_drop), target)
    else:
        check_portable(original)
        result = original
        rows = _judge_unchanged(original, source, held_out, options)
    content = result.SerializeToString()
    if not target.exists() or target.read_bytes() != content:
        write_bytes(target, content)

    judged = len(held_out) if held_out and rows else 0
    exported = Exported(target, None, rows, judged if is_unseen else 0, trained_on=0 if is_unseen else judged)
    if on_written:
        on_written(exported)
    if not options.trt:
        return exported
    crops = held_out.crops if held_out else probe_crops(shape_of(result))
    return replace(exported, engine=build_beside(target, options, {}, {INPUT: to_input(crops)}))


def _check_nobody_is_lost(target: Path, replacement: onnx.ModelProto) -> None:
    old = info_of(load_graph(target))
    if old.head == "arcface" and (lost := sorted(set(old.classes) - set(info_of(replacement).classes))):
        raise UserError(f"{target} has enrolled classes that would be lost: {some(lost)}. Give --out another name.")


def _original(model: Path, precision: str | None) -> tuple[Path, onnx.ModelProto]:
    """For an FP32 export of a run folder, the graph is traced again and checked against torch, if that is installed."""
    run = RunFolder(model)
    if precision in (None, "fp32") and run.weights.is_file() and find_spec("torch"):
        from edgecaps.training.artifacts import trace_run

        return run.model, trace_run(run)
    source = model_path(model)
    return source, load_graph(source)


def _judge_unchanged(
    model: onnx.ModelProto, source: Path, held_out: CropSet | None, options: ExportOptions
) -> list[Row]:
    try:
        rows = [Gate(model, held_out, options.max_drop).judge(info_of(model).precision, model)]
    except NoOnnxRuntime:
        if options.trt:  # An engine needs no onnxruntime. Its build then warns that its outputs were not compared.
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
