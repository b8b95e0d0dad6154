"""The page of `edgecaps profile --report`."""

from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.reports.page import plot, write_page


def write_latency_report(path: Path, profile: dict[str, Any]) -> None:
    plots: dict[str, str] = {}
    rows = profile["results"]
    models = {row["model"]: [other for other in rows if other["model"] == row["model"]] for row in rows}
    with plot(plots, "Latency: the median, shaded up to p99", "batch", "ms") as axes:
        for model, own in models.items():
            batches, medians = [str(row["batch"]) for row in own], [row["latency_ms"]["median"] for row in own]
            # The space is needed because Matplotlib hides a legend label that starts with an underscore.
            axes.plot(batches, medians, "o-", label=" " + model[-40:])
            axes.fill_between(batches, medians, [row["latency_ms"]["p99"] for row in own], alpha=0.2)
    with plot(plots, "Throughput", "batch", "crops a second") as axes:
        for model, own in models.items():
            rates = [row["crops_per_second"] for row in own]
            axes.plot([str(row["batch"]) for row in own], rates, "o-", label=" " + model[-40:])
    for loop in profile["loops"]:
        with plot(plots, f"The camera loop with {loop['model']}", "ms a frame", "") as axes:
            places = np.arange(len(loop["stages_ms"]))
            for offset, key in (-0.2, "mean"), (0.2, "p99"):
                axes.barh(places + offset, [stage[key] for stage in loop["stages_ms"].values()], 0.4, label=key)
            axes.set_yticks(places, list(loop["stages_ms"]))
            axes.invert_yaxis()
    write_page(path, "latency.html", profile=profile, plots=plots)
