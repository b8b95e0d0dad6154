from typing import Any

from edgecaps.cli.output import print_json, print_result
from edgecaps.cli.process import prepare_opencv
from edgecaps.config.live import RunOptions
from edgecaps.progress import console


def run(options: RunOptions) -> None:
    """Find, track and classify objects in video.

    The source is a camera, a stream or a file, and defaults to camera 0. The results can be printed, written to files,
    published over MQTT or shown on a web page.
    """
    from edgecaps.api.run import run_live

    prepare_opencv()
    print_result(lambda: run_live(options), print_json if options.as_json else _print_summary)


def _print_summary(summary: dict[str, Any]) -> None:
    console.print("{frames} frames at {fps} a second, {dropped} dropped, {tracks} tracks".format(**summary))
    for source in summary["sources"]:
        for name, kinds in source["counts"].items():
            console.print(f"{source['source']} " * (len(summary["sources"]) > 1) + f"{name}: {described(kinds)}")


def described(kinds: dict[str, dict[str, float]]) -> str:
    """Formats the counts of one line or zone."""
    return "; ".join(_amounts(kind, labels) for kind, labels in kinds.items() if kind != "occupancy")


def _amounts(kind: str, labels: dict[str, float]) -> str:
    parts = ", ".join(f"{label}: {amount:.0f}" for label, amount in labels.items())
    return f"{sum(labels.values()):.0f} {kind}" + f" ({parts})" * bool(parts)
