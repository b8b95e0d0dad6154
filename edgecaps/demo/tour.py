"""The demo's steps."""

import logging
from pathlib import Path
from typing import Any

from edgecaps.data.load import load_data
from edgecaps.demo.scene import Scene, cast, film, last_labels
from edgecaps.evaluation.evaluate import evaluate
from edgecaps.exporting import export
from edgecaps.live import Outputs, Watching, watch
from edgecaps.models import LOOP_THREADS, Recognizer
from edgecaps.profiling import Trial, profile
from edgecaps.runs import RunFolder
from edgecaps.training.train import train
from edgecaps_runtime.arrays import Size
from edgecaps_runtime.errors import UserError

log = logging.getLogger(__name__)


def tour(out: Path, epochs: int) -> dict[str, Any]:
    run = RunFolder(out / "run")
    if run.record.exists() and run.read(run.record)["data"] != "digits":
        raise UserError(f"{run.path} holds a run of your own, which the demo would replace. Choose another --out.")
    log.info("1/4 Training DirectCapsNet on 4,000 handwritten digits, shrunk to 8x8")
    train("digits", out=run.path, overwrite=True, vlr=8, epochs=epochs)

    log.info("2/4 Quantizing it to INT8, and testing that on 1,000 other digits")
    model = export(run.path, precision="int8").model
    top1 = evaluate(model, "digits", backend="onnxruntime")["top1"]
    latency = profile([model], Trial([1], 0.5, "onnxruntime"))["results"][0]["latency_ms"]["median"]

    log.info("3/4 Filming some of those, 8 to 16 pixels high")
    scene = Scene(Size(960, 540))
    video, events, annotated = out / "scene.mp4", out / "events.jsonl", out / "annotated.mp4"
    actors = cast(load_data("digits", "test").samples, scene)
    film(video, actors, scene)

    log.info("4/4 Recognizing them in the film")
    watching = Watching([str(video)], threshold=0)  # the film holds no strangers
    with Recognizer(model, "onnxruntime", LOOP_THREADS) as recognizer:
        fps = watch(recognizer, watching, Outputs(events=events)).summary()["fps"]
        watch(recognizer, watching, Outputs(record=annotated))  # apart, so that encoding is not in the frame rate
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
