"""The table of docs/accuracy.md that compares a taught model, its teacher and a YOLO. Teaching takes half an hour."""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from scipy.optimize import linear_sum_assignment

import edgecaps
from benchmarks.baselines import frames_of
from benchmarks.tables import print_table
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.config.teaching import DEFAULT_TEACHER
from edgecaps.data.footage.clips import open_footage
from edgecaps.evaluation.tracks import MATCH_IOU
from edgecaps.teaching.labels import labels_of
from edgecaps.teaching.teacher import columns_of, open_teacher
from edgecaps.training.distributed import distributed_context
from edgecaps_runtime.imaging.boxes import ious, longer_sides
from edgecaps_runtime.types import Array

CLASSES, CLIPS = ["car", "truck", "bus"], ["road/far/noon.mp4", "road/test/noon.mp4"]
# The teacher is too slow for all frames, so every model is scored on every tenth frame.
EVERY = 10
SIZES = list(itertools.pairwise([0, 16, 32, 64, np.inf]))

Found = Iterator[tuple[Array, list[str | None]]]  # This yields the boxes and the labels of each frame that is scored.


def followed(video: Path, model: Path | None, **options: Any) -> Found:
    for result in edgecaps.stream(model, source=video, threshold=0, backend="onnxruntime", **options):
        if result.frame.index % EVERY == 0:
            yield np.array([one.box for one in result.objects]).reshape(-1, 4), [one.label for one in result.objects]


def asker() -> Callable[[Path], Found]:
    with distributed_context("cpu") as context:
        teacher = open_teacher(DEFAULT_TEACHER, context)

    def ask(video: Path) -> Found:
        for image in itertools.islice(frames_of(video), 0, None, EVERY):
            labels = labels_of(teacher(image), columns_of(CLASSES, teacher), teacher.sure)
            yield labels.boxes, [CLASSES[best] for best in labels.scores.argmax(axis=1)]

    return ask


def row(name: str, find: Callable[[Path], Found], data: Path, frames_a_result: int) -> list[str]:
    """Returns a model's row of the table.

    For each size, the row has the share of true boxes that were found, and the share that were also labelled correctly.
    The last cell is the time per frame.
    """
    outcomes = []
    for clip in CLIPS:
        truth, began = open_footage(data / clip)[0].truth(), time.process_time()
        results = list(find(data / clip))
        seconds = (time.process_time() - began) / len(results) / frames_a_result
        for number, (boxes, labels) in enumerate(results):
            true = truth.frames.get(number * EVERY, [])
            corners = np.array([one.box for one in true]).reshape(-1, 4)
            overlaps = ious(corners, boxes)
            pairs = zip(*linear_sum_assignment(-overlaps * (overlaps >= MATCH_IOU)), strict=True)
            given = {at: labels[found] for at, found in pairs if overlaps[at, found] >= MATCH_IOU}
            sides = longer_sides(corners)
            outcomes += [(sides[at], at in given, given.get(at) == one.label) for at, one in enumerate(true)]
    table = np.array(outcomes)
    shares = [table[(table[:, 0] > low) & (table[:, 0] <= high), 1:].mean(axis=0) for low, high in SIZES]
    return [name, *(f"{found:.2f}, {named:.2f}" for found, named in shares), f"{1000 * seconds:.0f}"]


def main(
    data: Annotated[Path, typer.Argument(help="A folder with road/ and yolox_nano.onnx.")],
    run: Annotated[Path, typer.Option(help="The run folder to teach. A finished one is reused.")] = Path(
        "benchmarks/work/taught"
    ),
) -> None:
    keep_freed_memory()
    prepare_opencv()
    edgecaps.teach(data / "road/train", classes=CLASSES, out=run, resume=True)
    torch.set_num_threads(1)
    yolox = {"detector": "yolo", "detector_model": data / "yolox_nano.onnx", "detector_class": CLASSES}
    rows = [
        row("taught", lambda video: followed(video, run), data, EVERY),
        row("its teacher", asker(), data, 1),
        row("YOLOX-Nano", lambda video: followed(video, None, **yolox), data, EVERY),
    ]
    print_table("Teaching", ["model", *(f"over {low:g} px" for low, _ in SIZES), "ms at 640x480"], rows)


if __name__ == "__main__":
    typer.run(main)
