from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from edgecaps.cli import options
from edgecaps.cli.output import print_json, print_table
from edgecaps_runtime.errors import UserError

_TIMES = ("min", "median", "p90", "p95", "p99")
_PHASES = {"h2d": "H2D latency", "compute": "GPU compute time", "d2h": "D2H latency", "enqueue": "enqueue time"}
MOST_LAYERS_SHOWN = 15


def profile(
    models: Annotated[
        list[Path] | None, Argument(metavar="MODEL...", help="Run folders, .onnx or .engine files.")
    ] = None,
    batch: Annotated[list[int] | None, Option(min=1, max=65536, help="Default: 1, 8 and 32.")] = None,
    seconds: Annotated[float, Option(min=0, max=3600, help="For each model and batch.")] = 1.0,
    layers: Annotated[bool, Option("--layers", help="Also time each layer.")] = False,
    source: options.Sources = None,
    detector: options.Detector = "motion",
    detector_model: options.DetectorModel = None,
    box: options.Boxes = None,
    max_frames: options.MaxFrames = 600,
    budget_ms: Annotated[float | None, Option(min=0, help="Exit non-zero if a p99 is over this.")] = None,
    report: options.Report = None,
    backend: options.Backend = "auto",
    as_json: options.Json = False,
) -> None:
    """Measure the latency of models, and of the whole loop."""
    from edgecaps import profiling
    from edgecaps.runs import model_path
    from edgecaps_runtime.files import check_writable

    if report:
        check_writable(report)
    watching = None
    if source:
        from edgecaps.cli.regions import parse_box
        from edgecaps.live import Watching

        watching = Watching(source, detector, detector_model, list(map(parse_box, box or ())), max_frames=max_frames)
    paths = list(map(model_path, models)) if models else [model_path(None)]
    figures = profiling.profile(paths, profiling.Trial(batch or (1, 8, 32), seconds, backend, layers), watching)
    if as_json:
        print_json(figures)
    else:
        _print_models(figures)
        for loop in figures["loops"]:
            _print_loop(loop)
    if report:
        from edgecaps.reports.latency import write_latency_report

        write_latency_report(report, figures)
    if budget_ms is not None and (over := profiling.over_budget(figures, budget_ms)):
        raise UserError(f"p99 is over the budget of {budget_ms:g} ms for {', '.join(over)}.")


def _times(summary: dict[str, float]) -> list[str]:
    return [f"{summary[key]:.3f}" for key in _TIMES]


def _print_models(figures: dict[str, Any]) -> None:
    rows = []
    for row in figures["results"]:
        totals = (f"{row[key]:,.0f}" for key in ("crops_per_second", "load_ms", "memory_mb"))
        rows.append([row["model"], row["batch"], *_times(row["latency_ms"]), *totals])
        rows += [[f"  {_PHASES[phase]}", "", *_times(times)] for phase, times in row["phases_ms"].items()]
    print_table(["latency, ms", "batch", *_TIMES, "crops/s", "load", "MB"], rows)
    for row in figures["results"]:
        if slowest := sorted(row["layers_ms"].items(), key=lambda layer: -layer[1])[:MOST_LAYERS_SHOWN]:
            print(f"\nThe slowest of the {len(row['layers_ms'])} layers of {row['model']} at batch {row['batch']}")
            print_table(["layer", "ms"], [[layer, f"{milliseconds:.4f}"] for layer, milliseconds in slowest])
    machine, telemetry = figures["machine"], figures["telemetry"]
    mode = f", power mode {machine['power_mode']}" if machine["power_mode"] else ""
    print(f"\n{machine['name']}, {machine['cores']} cores{mode}")
    if telemetry:
        readings = [f"{rail} {watts:.1f} W" for rail, watts in telemetry["watts"].items()]
        print(", ".join(readings + [f"at most {celsius:.0f} °C" for celsius in [telemetry["max_celsius"]] if celsius]))
    for best in figures["fastest"]:
        print(f"Fastest at batch {best['batch']}: {best['model']} on {best['backend']}")


def _print_loop(loop: dict[str, Any]) -> None:
    print("\n{model} on {source}: {fps} frames a second, {dropped} of {frames} dropped".format(**loop))
    stages = loop["stages_ms"] | {"age at result": loop["age_ms"]}
    print_table(["ms a frame", "mean", *_TIMES], [[name, f"{t['mean']:.3f}", *_times(t)] for name, t in stages.items()])
