from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from edgecaps.cli import options
from edgecaps.cli.output import percent, print_json, print_table

if TYPE_CHECKING:
    from edgecaps.exporting import Exported
    from edgecaps_export.gate import Row


def export(
    model: Annotated[
        Path | None, Argument(metavar="MODEL", help="A run folder or an .onnx. Default: the newest under runs/.")
    ] = None,
    precision: Annotated[Literal["fp32", "fp16", "int8"] | None, Option(help="Default: the input's.")] = None,
    calibration: Annotated[str | None, Option(metavar="DATA", help="Crops for INT8. Default: the run's.")] = None,
    val: Annotated[str | None, Option(metavar="DATA", help="Crops for the accuracy gate. Default: the run's.")] = None,
    trt: Annotated[bool, Option("--trt", help="Also build a TensorRT engine.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE.onnx", help="Default: beside the input.")] = None,
    method: Annotated[
        Literal["percentile", "minmax", "entropy"], Option(help="The first way of finding INT8 ranges to try.")
    ] = "percentile",
    keep_float: Annotated[list[str] | None, Option(metavar="LAYER", help="Leave this convolution in FP32.")] = None,
    max_drop: Annotated[float, Option(min=0, help="Points of top-1 that may be lost; one image always may.")] = 1.0,
    max_batch: Annotated[int, Option(min=1, max=65536, help="The engine's; larger batches are split.")] = 64,
    workspace_mb: Annotated[int, Option(min=1, max=2**20, help="TensorRT's scratch memory.")] = 256,
    as_json: options.Json = False,
) -> None:
    """Write a model in FP32, FP16 or INT8, and build its engine."""
    from dataclasses import asdict

    from edgecaps import exporting
    from edgecaps_export.convert import GateFailed

    try:
        exported = exporting.export(
            model,
            precision=precision,
            calibration=calibration,
            val=val,
            trt=trt,
            out=out,
            method=method,
            keep_float=keep_float or (),
            max_drop=max_drop,
            max_batch=max_batch,
            workspace_mb=workspace_mb,
            on_written=(lambda exported: None) if as_json else _print_written,
        )
    except GateFailed as failure:
        if not as_json:
            _print_rows(failure.rows)
        raise
    if as_json:
        files = {"model": str(exported.model), "engine": exported.engine and str(exported.engine)}
        print_json(files | {"held_out": exported.held_out, "gate": [asdict(row) for row in exported.rows]})
    elif exported.engine:
        print(f"Built {exported.engine}")


def _print_written(exported: "Exported") -> None:
    _print_rows(exported.rows)
    if not exported.held_out:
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
            for verdict in ["passed" if r.passed else "FAILED"]
        ],
    )
