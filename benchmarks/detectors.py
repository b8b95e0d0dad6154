"""The table of docs/accuracy.md on detectors. Training all of the detectors takes half an hour."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import edgecaps
from benchmarks.tables import cells, print_table
from edgecaps.commands.process import keep_freed_memory, prepare_opencv

# Each entry is a scene, the frame at which training ends and scoring begins, and whether the ground truth is hidden
# from training.
LEARNT = ("pets", 400, True), ("pets", 400, False), ("highway", 250, True), ("shaking", 335, True)
FIGURES = "recall", "precision", "f1", "idf1"


def trained(work: Path, data: Path, **options: Any) -> Path:
    run = work / "_".join(["detector", data.stem, *map(str, options.values())])
    if not (run / "detector.onnx").exists():
        edgecaps.train_detector(data, out=run, resume=True, **options)
    return run


def scored(name: str, run: Path, footage: Path, **options: Any) -> list[str]:
    motion = {key: value for key, value in options.items() if key in ("first", "loose")}
    ours, baseline = (
        edgecaps.evaluate(run, footage, **options),
        edgecaps.evaluate(run, footage, detector="motion", **motion),
    )
    return [name, *cells(ours, *FIGURES), *cells(baseline, "f1", "idf1")]


def accuracy(data: Path, work: Path, yolox: dict[str, Any]) -> Iterator[list[str]]:
    for scene, last, is_hidden in LEARNT:
        video = data / f"footage/{scene}.mp4"
        run = trained(work, video, last=last, self_teach=is_hidden)
        yield scored(f"{scene}, {'self-taught' if is_hidden else 'from truth'}", run, video, first=last)
    yield scored("sky, from truth", run := trained(work, data / "sky/train"), data / "sky/test", loose=True)
    yield scored("pets, YOLOX-Nano", run, data / "footage/pets.mp4", first=400, **yolox)
    yield scored("street, YOLOX-Nano", run, data / "footage/street.mp4", **yolox)


def main(
    data: Annotated[Path, typer.Argument(help="A folder with footage/, sky/ and yolox_nano.onnx.")],
    work: Path = Path("benchmarks/work"),
) -> None:
    keep_freed_memory()
    prepare_opencv()
    yolox = {"detector": "yolo", "detector_model": data / "yolox_nano.onnx", "detector_class": "person"}
    headings = ["detector", "recall", "precision", "F1", "IDF1", "motion: F1", "IDF1"]
    print_table("Detectors", headings, accuracy(data, work, yolox))


if __name__ == "__main__":
    typer.run(main)
