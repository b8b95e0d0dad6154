"""`edgecaps export`, which converts a model for deployment. Its flags are in options/export.py."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from edgecaps.commands.printing import percent, print_json, print_table
from edgecaps.deploy.exported import Exported, ExportedDetector
from edgecaps.deploy.recognizer import export_recognizer
from edgecaps.options.cameras import RunOptions
from edgecaps.options.export import ExportOptions
from edgecaps.run_folder.search import model_files, newest_run
from edgecaps_export.convert import GateFailed
from edgecaps_export.gate import Row
from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)

SLOWER: dict[str | None, str] = {"int8": "fp16", "fp16": "fp32"}

Made = TypeVar("Made")
OnWritten = Callable[[Exported], None] | None


def export(model: str | Path | None = None, **options: Any) -> Exported:
    """Writes `model` in a `precision`, and with `trt` builds its engine. `options` are the command's flags."""
    return _export(ExportOptions.parse(model=model, **options), on_written=None)


def _export(options: ExportOptions, on_written: OnWritten) -> Exported:
    config_model = RunOptions.parse(config=options.config).model if options.config else None
    model = options.model or config_model or newest_run().path
    if not options.bundle:
        if options.config or options.source:
            raise UserError("--config and --source go into a bundle. Add --bundle FOLDER, or leave them out.")
        return _export_networks(model, options, on_written)
    from edgecaps.deploy.bundle import Bundle

    bundle = Bundle(options.bundle, options)
    recognizer, detector = model_files(model)
    exported = _export_networks(model, options, on_written)
    bundle.write(exported.model if recognizer else None, exported.detector.model if exported.detector else detector)
    return replace(exported, bundle=options.bundle)


def _export_networks(model: Path, options: ExportOptions, on_written: OnWritten) -> Exported:
    """Exports a run folder's recognizer and detector, or the single file that `model` names."""
    recognizer, detector = model_files(model)
    exported = _fastest(partial(export_recognizer, model, on_written=on_written), options) if recognizer else None
    if exported and not (detector and model.is_dir()):
        return exported
    from edgecaps.deploy.detector import export_detector  # It needs OpenCV.

    assert detector
    if exported:
        return replace(exported, detector=_fastest(partial(export_detector, detector, None), options))
    if options.calibration or options.val or options.keep_float:
        raise UserError("--calibration, --val and --keep-float are for a recognizer. A detector brings its own tiles.")
    made = _fastest(partial(export_detector, detector, options.out), options)
    return Exported(made.model, made.engine, [], 0, detector=made)


def _fastest(export_as: Callable[[ExportOptions], Made], options: ExportOptions) -> Made:
    """In a bundle, a model that fails its accuracy gate gets the next precision that passes."""
    while True:
        try:
            return export_as(options)
        except GateFailed:
            if not options.bundle or options.precision not in SLOWER:
                raise
        slower = SLOWER[options.precision]
        log.warning("A model loses too much accuracy in %s, so %s is tried for it.", options.precision, slower)
        options = options.model_copy(update={"precision": slower, "calibration": None, "keep_float": [], "out": None})


def command(options: ExportOptions) -> None:
    """The model is written as ONNX in FP32, FP16 or INT8, and checked to keep its accuracy. --trt also builds a
    TensorRT engine, and --bundle writes a folder that installs everything on a device.
    """
    try:
        exported = _export(options, None if options.as_json else _print_written)
    except GateFailed as failure:
        if failure.rows and not options.as_json:
            _print_rows(failure.rows)
        raise
    detector = exported.detector
    if options.as_json:
        print_json(
            {
                **_to_json(exported),
                "held_out": exported.held_out,
                "detector": _to_json(detector) if detector else None,
                "bundle": str(exported.bundle) if exported.bundle else None,
            }
        )
        return
    if detector and detector.rows:
        cells = [[row.name, _kilobytes(row.size), f"{row.f1:.3f}", _verdict(row.passed)] for row in detector.rows]
        print_table(["detector", "size", "F1", "gate"], cells)
        print(f"Wrote {detector.model}")
    elif detector:
        print(f"The detector is {detector.model}")
    if exported.engine:
        print(f"Built {exported.engine}")
    if detector and detector.engine and detector.engine != exported.engine:
        print(f"Built {detector.engine}")
    if exported.bundle:
        print(f"Wrote {exported.bundle}. Copy it to the device, and run there: sudo {exported.bundle.name}/install.sh")


def _to_json(made: Exported | ExportedDetector) -> dict[str, object]:
    engine = str(made.engine) if made.engine else None
    return {"model": str(made.model), "engine": engine, "gate": [asdict(row) for row in made.rows]}


def _kilobytes(size: int) -> str:
    return f"{size / 1024:,.0f} KB"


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
    cells = [
        [r.name, _kilobytes(r.size), percent(r.top1), percent(r.agreement), f"{r.error:.1e}", _verdict(r.passed)]
        for r in rows
    ]
    print_table(["model", "size", "top-1", "agreement", "score error", "gate"], cells)
