"""`edgecaps run`: the camera loop. Its flags are in options/cameras.py, since other commands share them."""

import logging
from typing import Any

from edgecaps.commands.printing import print_json, print_result
from edgecaps.commands.process import prepare_opencv
from edgecaps.live.file_progress import FileProgress, check_finished
from edgecaps.live.models import Models
from edgecaps.live.outputs import output_paths
from edgecaps.live.running import build_runner, watch
from edgecaps.options.cameras import RunOptions
from edgecaps.progress import console
from edgecaps.protected import check_outputs, inputs_of
from edgecaps_runtime.errors import PartialResult, UserError, some
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.sinks.console import Console
from edgecaps_runtime.sinks.rotation import STANDARD_OUTPUT, is_stream
from edgecaps_runtime.sinks.size_check import SizeCheck
from edgecaps_runtime.sinks.totals import Totals
from edgecaps_runtime.system.addresses import redact
from edgecaps_runtime.system.files import check_writable

log = logging.getLogger(__name__)


def run_live(options: RunOptions) -> dict[str, Any]:
    """Returns what --json prints. If a source file was damaged, a PartialResult is raised that holds it."""
    outputs = output_paths(options)
    printers = outputs.count(STANDARD_OUTPUT) + int(options.as_json)
    if printers > 1:
        raise UserError("Only one of --json, --events - and --tracks - can have standard output. Give the rest files.")
    with Models.for_cameras(options) as models:
        runner = build_runner(options, models)
        files = [path for path in outputs if not is_stream(path)]
        check_outputs(files, inputs_of(options, models.path))
        for file in files:
            check_writable(file)
        _warn_of_idle_regions(options)
        totals = Totals()
        sinks: list[Sink] = [totals]
        if models.recognizer:
            sinks.append(SizeCheck(models.recognizer.sizes, models.recognizer.info.framing))
        if not (printers or options.events or options.serve or options.mqtt):
            sinks.append(runner.queued(Console(), "Standard output"))

        def summary() -> dict[str, Any]:
            return runner.stats.summary() | {"backend": models.backend_name} | totals.to_json()

        try:
            watch(runner, options, [*sinks, FileProgress(runner, options)], options.max_frames)
            check_finished(runner, options)
        except PartialResult as damage:
            raise PartialResult(str(damage), summary()) from None
        return summary()


def _warn_of_idle_regions(options: RunOptions) -> None:
    cameras = options.camera_tables()
    idle = []
    for region in [*options.lines, *options.zones]:
        if not any(camera.has(region, position) for position, camera in enumerate(cameras)):
            idle.append(str(region.camera))
    if idle:
        others = some(sorted(set(map(redact, idle))))
        log.warning("%d lines or zones count nothing, since their `camera` is not in this run: %s", len(idle), others)


def command(options: RunOptions) -> None:
    """The source is a camera, a stream or a file, and defaults to camera 0. The results can be printed, written to
    files, published over MQTT or shown on a web page.
    """
    prepare_opencv()
    print_result(lambda: run_live(options), print_json if options.as_json else _print_summary)


def _print_summary(summary: dict[str, Any]) -> None:
    console.print("{frames} frames at {fps} a second, {dropped} dropped, {tracks} tracks".format(**summary))
    for source in summary["sources"]:
        prefix = f"{source['source']} " if len(summary["sources"]) > 1 else ""
        for name, kinds in source["counts"].items():
            console.print(f"{prefix}{name}: {described(kinds)}")


def described(kinds: dict[str, dict[str, float]]) -> str:
    """Formats the counts of one line or zone."""
    return "; ".join(_amounts(kind, labels) for kind, labels in kinds.items() if kind != "occupancy")


def _amounts(kind: str, labels: dict[str, float]) -> str:
    total = f"{sum(labels.values()):.0f} {kind}"
    parts = ", ".join(f"{label}: {amount:.0f}" for label, amount in labels.items())
    return f"{total} ({parts})" if parts else total
