"""`edgecaps export`"""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from edgecaps.commands.printing import percent, print_json, print_table
from edgecaps.deploy.recognizer import (
    Exported,
    export_recognizer,
)
from edgecaps.options.cameras import RunOptions
from edgecaps.options.export import ExportOptions
from edgecaps.run_folder.search import model_files, newest_run
from edgecaps_export.convert import GateFailed
from edgecaps_export.gate import Row
from edgecaps_runtime.errors import UserError

if TYPE_CHECKING:
    from edgecaps.deploy.detector import ExportedDetector

log = logging.getLogger(__name__)

SLOWER: dict[str | None, str] = {"int8": "fp16", "fp16": "fp32"}

Made = TypeVar("Made")


def export(
    model: str | Path | None = None, *, on_written: Callable[[Exported], None] | None = None, **options: Any
) -> Exported:
    """Writes `model` in a `precision`, and with `trt` builds its engine. `options` are the command's flags."""
    return export_model(ExportOptions.parse(model=model, **options), on_written)


def export_model(options: ExportOptions, on_written: Callable[[Exported], None] | None = None) -> Exported:
    of_config = RunOptions.parse(config=options.config).model if options.config else None
    model = options.model or of_config or newest_run().path
    if not options.bundle:
        if options.config or options.source:
            raise UserError("--config and --source go into a bundle. Add --bundle FOLDER, or leave them out.")
        return _export(model, options, on_written)
    from edgecaps.deploy.bundle import Bundle

    bundle, (recognizer, detector) = Bundle(options.bundle, options), model_files(model)
    exported = _export(model, options, on_written)
    bundle.write(exported.model if recognizer else None, exported.detector.model if exported.detector else detector)
    return replace(exported, bundle=options.bundle)


def _export(model: Path, options: ExportOptions, on_written: Callable[[Exported], None] | None) -> Exported:
    """Exports a run folder's recognizer and detector, or the single file that `model` names."""
    recognizer, detector = model_files(model)
    exported = _fastest(partial(export_recognizer, model, on_written=on_written), options) if recognizer else None
    if exported and not (detector and model.is_dir()):
        return exported
    from edgecaps.deploy.detector import export_detector  # This module is imported late because it needs OpenCV.

    assert detector
    if not exported and (options.calibration or options.val or options.keep_float):
        raise UserError("--calibration, --val and --keep-float are for a recognizer. A detector brings its own scenes.")
    made = _fastest(partial(export_detector, detector, None if exported else options.out), options)
    return replace(exported or Exported(made.model, made.engine, [], 0), detector=made)


def _fastest(export_as: Callable[[ExportOptions], Made], options: ExportOptions) -> Made:
    """In a bundle, a model that fails its accuracy gate gets the next precision that passes."""
    try:
        return export_as(options)
    except GateFailed:
        if not (options.bundle and (slower := SLOWER.get(options.precision))):
            raise
    log.warning("A model loses too much accuracy in %s, so %s is tried for it.", options.precision, slower)
    plain: dict[str, object] = {"precision": slower, "calibration": None, "keep_float": [], "out": None}
    return _fastest(export_as, options.model_copy(update=plain))


def command(options: ExportOptions) -> None:
    """This writes the model as ONNX in FP32, FP16 or INT8, and checks that the conversion keeps its accuracy. It can
    also build a TensorRT engine (--trt), or write a folder that installs everything on a device (--bundle).
    """
    from edgecaps_export.convert import GateFailed

    try:
        exported = export_model(options, None if options.as_json else _print_written)
    except GateFailed as failure:
        if failure.rows and not options.as_json:
            _print_rows(failure.rows)
        raise
    detector = exported.detector
    if options.as_json:
        more = {"detector": detector and _to_json(detector), "bundle": exported.bundle and str(exported.bundle)}
        print_json(_to_json(exported) | {"held_out": exported.held_out} | more)
        return
    if detector and detector.rows:
        cells = [[r.name, f"{r.size / 1024:,.0f} KB", f"{r.f1:.3f}", _verdict(r.passed)] for r in detector.rows]
        print_table(["detector", "size", "F1", "gate"], cells)
    if detector:
        print(f"Wrote {detector.model}" if detector.rows else f"The detector is {detector.model}")
    for engine in filter(None, dict.fromkeys([exported.engine, detector and detector.engine])):
        print(f"Built {engine}")
    if exported.bundle:
        print(f"Wrote {exported.bundle}. Copy it to the device, and run there: sudo {exported.bundle.name}/install.sh")


def _to_json(made: "Exported | ExportedDetector") -> dict[str, object]:
    return {
        "model": str(made.model),
        "engine": made.engine and str(made.engine),
        "gate": [asdict(r) for r in made.rows],
    }


def _verdict(passed: bool) -> str:
    return "passed" if passed else "FAILED"


def _print_written(exported: Exported) -> None:
    if not exported.rows:
        print(f"Wrote {exported.model}. Its accuracy was not checked.")
        return
    _print_rows(exported.rows)
    if exported.trained_on:
        print(
            f"Judged by agreement with FP32, on {exported.trained_on} crops that it was trained on. "
            "For its accuracy on new ones, give --val DATA."
        )
    elif not exported.held_out:
        print("Accuracy was not checked, only the numbers: there are no held-out crops. Give some with --val DATA.")
    elif exported.rows[0].top1 is None:
        print(f"Judged by agreement, on {exported.held_out} held-out crops without labels.")
    else:
        print(f"Judged on {exported.held_out} held-out crops.")
    print(f"Wrote {exported.model}")


def _print_rows(rows: list[Row]) -> None:
    print_table(
        ["model", "size", "top-1", "agreement", "score error", "gate"],
        [
            [r.name, f"{r.size / 1024:,.0f} KB", percent(r.top1), percent(r.agreement), f"{r.error:.1e}", verdict]
            for r in rows
            for verdict in [_verdict(r.passed)]
        ],
    )
