"""The demo's steps."""

import logging
from typing import Any

from edgecaps.api.evaluate import evaluate
from edgecaps.api.export import export
from edgecaps.api.models import Models
from edgecaps.api.profile import profile_models
from edgecaps.api.run import build_runner, watch
from edgecaps.api.train import train
from edgecaps.config.live import OutputOptions, PipelineOptions, ProfileOptions
from edgecaps.config.models import DemoOptions
from edgecaps.data.load import load_data
from edgecaps.demo.scene import Scene, cast, film, last_labels
from edgecaps.run_folder import RunFolder
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Size

log = logging.getLogger(__name__)


def run_demo(options: DemoOptions) -> dict[str, Any]:
    out = options.out
    run = RunFolder(out / "run")
    if run.record.exists() and run.read_record()["data"] != "digits":
        raise UserError(f"{run.path} holds a run of your own, which the demo would replace. Choose another --out.")
    log.info("1/4 Training DirectCapsNet on 4,000 handwritten digits, shrunk to between 8 and 16 pixels")
    train("digits", out=run.path, overwrite=True, vlr="8-16", epochs=options.epochs)

    log.info("2/4 Quantizing it to INT8, and testing that on 1,000 other digits")
    model = export(run.path, precision="int8").model
    top1 = evaluate(model, "digits", size=8, backend="onnxruntime")["top1"]
    timing = ProfileOptions(models=[model], batch=[1], seconds=0.5, backend="onnxruntime")
    latency = profile_models(timing)["results"][0]["latency_ms"]["median"]

    log.info("3/4 Pasting some of those into a video, 8 to 16 pixels high")
    scene = Scene(Size(960, 540))
    video, events, annotated = out / "scene.mp4", out / "events.jsonl", out / "annotated.mp4"
    actors = cast(load_data("digits", "test").samples, scene)
    film(video, actors, scene)

    log.info("4/4 Recognizing them in the video")
    watching = PipelineOptions(source=[str(video)], threshold=0, detector="motion")  # the video holds no strangers
    with Models.of(model, "onnxruntime") as models:
        fps = watch(build_runner(watching, models), OutputOptions(events=events, overwrite=True)).summary()["fps"]
        # A second pass, so that encoding is not in the frame rate.
        watch(build_runner(watching, models), OutputOptions(record=annotated, overwrite=True))
    right = sum(label == actor.sample.label for label, actor in zip(last_labels(events, actors), actors, strict=True))
    return {
        "top1": top1,
        "objects": len(actors),
        "objects_right": right,
        "object_accuracy": right / len(actors),
        "fps": fps,
        "latency_ms": latency,
        "model": str(model),
        "video": str(annotated),
    }
