from typing import Any

from edgecaps.cli.output import print_json, print_table
from edgecaps.cli.process import prepare_opencv
from edgecaps.config.live import ProfileOptions
from edgecaps_runtime.errors import UserError

_TIMES = ("min", "median", "p90", "p95", "p99")
_PHASES = {"h2d": "H2D latency", "compute": "GPU compute time", "d2h": "D2H latency", "enqueue": "enqueue time"}
MAX_LAYERS_SHOWN = 15


def profile(options: ProfileOptions) -> None:
    """Measure the latency of models and of the pipeline.

    Each model is timed at each batch size. With --source, the whole pipeline is also timed on that source, stage by
    stage.
    """
    from edgecaps.api.profile import over_budget, profile_models

    if options.source or options.cameras:
        prepare_opencv()
    figures = profile_models(options)
    if options.as_json:
        print_json(figures)
    else:
        _print_models(figures)
        for loop in figures["loops"]:
            _print_loop(loop)
    if options.budget_ms is not None and (over := over_budget(figures, options.budget_ms)):
        raise UserError(f"p99 is over the budget of {options.budget_ms:g} ms for {', '.join(over)}.")


def _times(summary: dict[str, float]) -> list[str]:
    return [f"{summary[key]:.3f}" for key in _TIMES]


def _print_models(figures: dict[str, Any]) -> None:
    rows = []
    for row in figures["results"] + figures["detectors"]:
        totals = (f"{row[key]:,.0f}" for key in ("crops_per_second", "load_ms", "memory_mb") if key in row)
        rows.append([row["model"], row.get("size", row["batch"]), *_times(row["latency_ms"]), *totals])
        if row["plain_latency_ms"]:
            rows.append(["  without CUDA graphs", "", *_times(row["plain_latency_ms"])])
        rows += [[f"  {_PHASES[phase]}", "", *_times(times)] for phase, times in row["phases_ms"].items()]
    print_table(["latency, ms", "batch", *_TIMES, "crops/s", "load", "MB"], rows)
    for row in figures["results"] + figures["detectors"]:
        if slowest := sorted(row["layers_ms"].items(), key=lambda layer: -layer[1])[:MAX_LAYERS_SHOWN]:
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
    waiting = {"waiting for the camera": loop["wait_ms"]} if loop["wait_ms"]["mean"] else {}
    stages = loop["stages_ms"] | waiting | {"age at result": loop["age_ms"]}
    print_table(["ms a frame", "mean", *_TIMES], [[name, f"{t['mean']:.3f}", *_times(t)] for name, t in stages.items()])
    print(f"The slowest stage is {loop['slowest_stage']}. The networks take {loop['network_ms']:.2f} ms of a frame.")
    print(
        "With a GPU, the host spends {host_ms:.2f} ms on a frame besides decoding it and waiting for the networks; "
        "{bytes_up:,} bytes go up, and {bytes_down:,} come down.".format(**loop)
    )
