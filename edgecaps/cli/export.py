from dataclasses import asdict
from typing import TYPE_CHECKING

from edgecaps.cli.output import percent, print_json, print_table
from edgecaps.config.models import ExportOptions

if TYPE_CHECKING:
    from edgecaps.api.export import Exported
    from edgecaps.api.export_detector import ExportedDetector
    from edgecaps_export.gate import Row


def export(options: ExportOptions) -> None:
    """Convert a model for deployment.

    This writes the model as ONNX in FP32, FP16 or INT8, and checks that the conversion keeps its accuracy. It can also
    build a TensorRT engine (--trt), or write a folder that installs everything on a device (--bundle).
    """
    from edgecaps.api.export import export_model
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


def _print_written(exported: "Exported") -> None:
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


def _print_rows(rows: list["Row"]) -> None:
    print_table(
        ["model", "size", "top-1", "agreement", "score error", "gate"],
        [
            [r.name, f"{r.size / 1024:,.0f} KB", percent(r.top1), percent(r.agreement), f"{r.error:.1e}", verdict]
            for r in rows
            for verdict in [_verdict(r.passed)]
        ],
    )
