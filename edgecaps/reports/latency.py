"""The page of `edgecaps profile --report`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.reports.page import legend_label, plot, write_page


def write_latency_report(path: Path, profile: dict[str, Any]) -> None:
    plots: dict[str, str] = {}
    rows_by_model = defaultdict(list)
    for row in profile["results"]:
        rows_by_model[row["model"]].append(row)
    with plot(plots, "Latency: the median, shaded up to p99", "batch", "ms") as axes:
        for model, rows in rows_by_model.items():
            batches = [str(row["batch"]) for row in rows]
            medians = [row["latency_ms"]["median"] for row in rows]
            axes.plot(batches, medians, "o-", label=legend_label(model[-40:]))
            axes.fill_between(batches, medians, [row["latency_ms"]["p99"] for row in rows], alpha=0.2)
    with plot(plots, "Throughput", "batch", "crops a second") as axes:
        for model, rows in rows_by_model.items():
            rates = [row["crops_per_second"] for row in rows]
            axes.plot([str(row["batch"]) for row in rows], rates, "o-", label=legend_label(model[-40:]))
    for loop in profile["loops"]:
        with plot(plots, f"The camera loop with {loop['model']}", "ms a frame", "") as axes:
            places = np.arange(len(loop["stages_ms"]))
            for offset, key in (-0.2, "mean"), (0.2, "p99"):
                axes.barh(places + offset, [stage[key] for stage in loop["stages_ms"].values()], 0.4, label=key)
            axes.set_yticks(places, list(loop["stages_ms"]))
            axes.invert_yaxis()
    write_page(path, "latency.html", profile=profile, plots=plots)
