"""The table of docs/accuracy.md on counts: every camera, with each detector, beside the YOLO loop.

The first run teaches a model for each camera, in half an hour. Later runs reuse them, and the YOLO loop's counts.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

import edgecaps
from benchmarks.tables import print_table
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.data.formats.tally import Tallied, read_tally, tally_of
from edgecaps.evaluation.crossings import CrossingLog
from edgecaps.evaluation.tally import tally_figures
from edgecaps.live.cameras import build_pipeline
from edgecaps.live.models import Models
from edgecaps.options.cameras import CameraTable, PipelineOptions
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources.parse import video_file
from edgecaps_runtime.system.files import write_bytes

WAYS = "taught", "taught, as on a GPU", "motion", "YOLOX-Nano", "the YOLO loop"
TAUGHT, AS_ON_GPU, MOTION, YOLO, YOLO_LOOP = WAYS
WORK = Path("benchmarks/work")

Figures = dict[str, Any]


@dataclass(frozen=True)
class Camera:
    """NAME.mp4, with its tally and NAME.toml, whose first line is a comment such as `# classes: car,truck`."""

    video: Path
    work: Path

    @property
    def name(self) -> str:
        return self.video.stem

    @property
    def classes(self) -> list[str]:
        return self.video.with_suffix(".toml").read_text().split()[2].split(",")

    @property
    def true(self) -> list[Tallied]:
        return read_tally(tally_of(self.video), self._table().line_names)

    def figures(self, way: str) -> Figures:
        counted = self._by_yolo_loop() if way == YOLO_LOOP else self._by_edgecaps(way)
        return tally_figures(self.true, counted)

    @property
    def yolo(self) -> Path:
        return self.video.parents[1] / "yolox_nano.onnx"

    def _table(self, **options: Any) -> CameraTable:
        config = self.video.with_suffix(".toml")
        return PipelineOptions.parse(source=str(self.video), config=config, **options).each_camera()[0]

    def taught(self) -> Path:
        model = self.work / "cameras" / self.name
        if not (model / "model.onnx").exists():
            edgecaps.teach(self.video, classes=self.classes, out=model)
        return model

    def _by_edgecaps(self, way: str) -> list[Tallied]:
        yolo = {"detector": "yolo", "detector_model": self.yolo, "detector_class": self.classes}
        table, log = self._table(**yolo if way == YOLO else {}), CrossingLog()
        models = Models("onnxruntime")
        if way in (TAUGHT, AS_ON_GPU):
            models = Models.of(self.taught(), "onnxruntime", as_on_gpu=way == AS_ON_GPU)
        with models:
            for result in Runner([video_file(str(self.video))], build_pipeline([table], models)).results():
                log.add(result)
        return log.crossings

    def _by_yolo_loop(self) -> list[Tallied]:
        file = self.work / "boxes" / f"{self.name}-loop"
        if not file.exists():
            from benchmarks.yolo_loop import yolo_loop

            crossings = yolo_loop(self.yolo, self.video, self.video.with_suffix(".toml"), self.classes)
            write_bytes(file, pickle.dumps([Tallied(*crossing) for crossing in crossings]))
        return pickle.loads(file.read_bytes())


def cameras_in(data: Path, work: Path) -> list[Camera]:
    (work / "boxes").mkdir(parents=True, exist_ok=True)
    return [Camera(video, work) for video in sorted(data.glob("cameras/*.mp4"))]


def _cell(figures: Figures) -> str:
    return "{f1:.2f} ({missed}, {extra})".format(**figures)


def main(
    data: Annotated[Path, typer.Argument(help="A folder with cameras/ and yolox_nano.onnx.")],
    work: Path = WORK,
) -> None:
    keep_freed_memory()
    prepare_opencv()
    rows, busy = [], []
    for camera in cameras_in(data, work):
        # Where nothing passes, nothing can be taught, and only the motion detector finds things to count.
        own = {way: camera.figures(way) for way in WAYS if camera.true or way == MOTION}
        if camera.true:
            busy.append(own)
        cells = [_cell(own[way]) if camera.true else own[way]["extra"] if way in own else "" for way in WAYS]
        rows.append([camera.name, own[MOTION]["true"], *cells])
    means = [
        {"f1": fmean(own[way]["f1"] for own in busy)}
        | {error: sum(own[way][error] for own in busy) for error in ("missed", "extra")}
        for way in WAYS
    ]
    rows.append(["mean", sum(own[MOTION]["true"] for own in busy), *map(_cell, means)])
    named = ["" if way == MOTION else f"{fmean(own[way]['named_f1'] for own in busy):.2f}" for way in WAYS]
    rows.append(["mean named F1", "", *named])
    print_table("F1 of crossings (missed, extra)", ["camera", "crossings", *WAYS], rows)


if __name__ == "__main__":
    typer.run(main)
