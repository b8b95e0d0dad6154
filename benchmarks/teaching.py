"""The tables of docs/accuracy.md that compare a taught model with its teacher, a YOLO and a plain CNN."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from scipy.optimize import linear_sum_assignment

import edgecaps
from benchmarks.baselines import frames_of
from benchmarks.tables import print_table
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.data.footage.clips import open_footage
from edgecaps.evaluation.tracks import MATCH_IOU
from edgecaps.run_folder.folder import RunFolder
from edgecaps.teaching.labels import labels_of
from edgecaps.teaching.opening import open_teacher
from edgecaps.teaching.picture import Picture
from edgecaps.teaching.teacher import DEFAULT_TEACHER, columns_of
from edgecaps.training.distributed import distributed_context
from edgecaps_runtime.imaging.boxes import ious, longer_sides
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array

CLASSES, FAR, NEAR = ["car", "truck", "bus"], "road/far/noon.mp4", "road/test/noon.mp4"
EVERY = 10  # The teacher is too slow for all frames.
TEACHER_SIDE = 724
SIZES = list(itertools.pairwise([0, 16, 32, 64, np.inf]))
FAR_TILE, SEEDS = 160, (0, 1, 2)

Found = dict[int, tuple[Array, list[str | None]]]  # boxes and labels, by frame
Finder = Callable[[Path], Found]


def followed(model: Path | None, video: Path, **options: Any) -> Found:
    return {
        result.frame.index: (
            np.array([one.box for one in result.objects]).reshape(-1, 4),
            [one.label for one in result.objects],
        )
        for result in edgecaps.stream(model, source=video, backend="onnxruntime", **options)
    }


def asker() -> Finder:
    with distributed_context("cpu") as context:
        teacher = open_teacher(DEFAULT_TEACHER, context)

    def ask(image: Array) -> tuple[Array, list[str | None]]:
        answer = Picture.whole(size_of(image), TEACHER_SIDE).shown_to(teacher, image)
        sure = labels_of(answer, columns_of(CLASSES, teacher), teacher.sure).sure
        return sure.boxes, [CLASSES[best] for best in np.argmax(sure.class_scores, axis=1)]

    return lambda video: {index: ask(image) for index, image in enumerate(frames_of(video)) if index % EVERY == 0}


def outcomes(find: Finder, video: Path, every: int) -> tuple[Array, str]:
    """Returns each true box's size, whether it was found and whether rightly named; and the milliseconds a frame."""
    truth, began, rows = open_footage(video)[0].truth(), time.process_time(), []
    results = find(video)
    milliseconds = 1000 * (time.process_time() - began) / len(results)
    for index in range(0, max(results) + 1, every):
        (boxes, labels), true = results[index], truth.frames.get(index, [])
        corners = np.array([one.box for one in true]).reshape(-1, 4)
        overlaps = ious(corners, boxes)
        pairs = zip(*linear_sum_assignment(-overlaps * (overlaps >= MATCH_IOU)), strict=True)
        given = {at: labels[found] for at, found in pairs if overlaps[at, found] >= MATCH_IOU}
        sides = longer_sides(corners)
        rows += [(sides[at], at in given, given.get(at) == one.label) for at, one in enumerate(true)]
    return np.array(rows), f"{milliseconds:.0f}"


def shares(table: Array, low: float, high: float) -> Array:
    return table[(table[:, 0] > low) & (table[:, 0] <= high), 1:].mean(axis=0)


def row_by_size(name: str, find: Finder, data: Path) -> list[str]:
    (far, _), (near, milliseconds) = (outcomes(find, data / clip, EVERY) for clip in (FAR, NEAR))
    cells = ["{:.2f}, {:.2f}".format(*shares(np.vstack([far, near]), *size)) for size in SIZES]
    return [name, *cells, milliseconds]


def tiny_row(name: str, finders: list[Finder], data: Path) -> list[str]:
    tables, times = zip(*(outcomes(find, data / FAR, 1) for find in finders), strict=True)
    found, named = np.transpose([shares(table, *SIZES[0]) for table in tables])
    return [name, f"{found.mean():.2f}", ", ".join(f"{share:.3f}" for share in named), times[-1]]


def retrained(run: RunFolder, head: str) -> Iterator[Finder]:
    """Yields the taught detector with a recognizer that is trained anew on the same crops, for each seed."""
    epochs = run.settings(run.read_record()).epochs
    for seed in SEEDS:
        out = run.path.with_name(f"{run.path.name}-{head}-{seed}")
        edgecaps.train(run.crops, out=out, head=head, seed=seed, epochs=epochs, flip=True, resume=True)
        yield partial(followed, out, detector_model=run.detector)


def main(
    data: Annotated[Path, typer.Argument(help="A folder with road/ and yolox_nano.onnx.")],
    run: Annotated[Path, typer.Option(help="The run folder to teach. A finished one is reused.")] = Path(
        "benchmarks/work/taught"
    ),
) -> None:
    keep_freed_memory()
    prepare_opencv()
    edgecaps.teach(data / "road/train", classes=CLASSES, out=run, resume=True)
    capsules, linear = (list(retrained(RunFolder(run), head)) for head in ("routing", "linear"))
    torch.set_num_threads(1)
    yolo = partial(followed, None, detector="yolo", detector_model=data / "yolox_nano.onnx", detector_class=CLASSES)
    finders = {"taught": partial(followed, run), "its teacher": asker(), "YOLOX-Nano": yolo}
    rows = [row_by_size(name, find, data) for name, find in finders.items()]
    print_table("Teaching", ["model", *(f"over {low:g} px" for low, _ in SIZES), "ms at 640x480"], rows)
    tiled = partial(yolo, tile_size=FAR_TILE)
    rivals = {"capsules": capsules, "linear head": linear, "YOLOX-Nano": [yolo], "YOLOX-Nano on tiles": [tiled]}
    rows = [tiny_row(name, own, data) for name, own in rivals.items()]
    print_table("Objects of up to 16 px, at 256x192", ["model", "found", "named, by seed", "ms"], rows)


if __name__ == "__main__":
    typer.run(main)
