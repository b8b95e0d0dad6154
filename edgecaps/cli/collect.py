from pathlib import Path
from typing import Any

from edgecaps.cli.output import print_json, print_result
from edgecaps.cli.process import prepare_opencv
from edgecaps.config.live import CollectOptions
from edgecaps_runtime.inference.metadata import UNSORTED


def collect(options: CollectOptions) -> None:
    """Save crops of detected objects, to train on.

    The source is a video, a camera, or a folder of photos with one subfolder for each class. Label the crops with
    `edgecaps review`, and then train on them with `edgecaps train`.
    """
    from edgecaps.api.collect import collect_crops

    prepare_opencv()
    print_result(lambda: collect_crops(options), print_json if options.as_json else _print_figures)


def _print_figures(figures: dict[str, Any]) -> None:
    out = Path(figures["out"])
    print(f"Saved {figures['crops']} crops in {out}")
    if sides := figures["side_pixels"]:
        print("The objects' longer side: {median} px, and from {p10} to {p90} for most".format(**sides))
    if figures["frame"]:
        print(f"A frame with coordinates, for placing zones: {figures['frame']}")
    if (out / UNSORTED).exists():
        print(f"Label them with: edgecaps review {out}")
