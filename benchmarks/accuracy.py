"""The tables of docs/accuracy.md on images and composite videos. Runs in --work are reused or resumed."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import edgecaps
from benchmarks import camera
from benchmarks.tables import points, print_table
from edgecaps.data.load import load_data

Row = list[object]

RECIPES = [
    ("svhn10k", "--vlr 8"),
    ("svhn10k", "--vlr 8 --wear 0"),
    ("gtsrb", "--vlr 8"),
    ("gtsrb", "--vlr 8 --wear 0"),
    ("lfw20", "--vlr 16 --flip"),
    ("lfw20", "--vlr 8 --flip"),
    ("orl", "--vlr 16 --flip"),
]
VLR_ONLY, FULL = "CapsNet (VLR)", "DirectCapsNet, the default"
ABLATION = {
    VLR_ONLY: "--inputs vlr",
    FULL: "",
    "plain CNN (VLR)": "--head linear",
    "CapsNet (HR)": "--inputs hr --anchor-weight 0",
    "HR and VLR, no direction": "--anchor-weight 0 --reconstruction-weight 0 --pair-weight 0",
    "without the HR-anchor loss": "--anchor-weight 0",
    "without targeted reconstruction": "--reconstruction-weight 0",
    "without the pair loss": "--pair-weight 0",
    "the paper's form and weights": "--direction paper",
}
ABLATION_SCHEDULE, SEEDS = "--vlr 8 --epochs 20", (0, 1, 2)
RANGE, NANO = "--vlr 8-16", "--vlr 8-16 --preset nano"
RANGES = [("svhn10k", RANGE), ("svhn10k", NANO), ("gtsrb", RANGE), ("gtsrb", NANO), ("meter", RANGE)]
COMPOSITES = {"svhn10k": [RANGE, NANO], "gtsrb": [RANGE, NANO, ABLATION_SCHEDULE, f"{ABLATION_SCHEDULE} --wear 0"]}


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path

    def file(self, name: str, split: str) -> Path:
        return self.data / name if (self.data / name).is_dir() else self.data / f"{name}_{split}.npz"

    def train(self, data: Path, flags: str) -> Path:
        """Trains a run unless it exists. Training uses one thread, so that other load does not affect its CPU time."""
        run = self.work / "_".join([data.stem, *flags.replace("--", "").split()])
        if not (run / "model.onnx").exists():
            command = [sys.executable, "-m", "edgecaps", "train", data, "--out", run, "--resume", *flags.split()]
            before = os.times()
            subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, stdout=sys.stderr, check=True)
            after = os.times()
            seconds = after.children_user + after.children_system - before.children_user - before.children_system
            (run / "minutes").write_text(f"{seconds / 60:.1f}")
        return run

    def subset(self, name: str, source: Path, choose: Callable[[Any, Any], Any]) -> Path:
        """Writes a subset of a data set.

        `choose` takes the images' classes and their positions within those classes, and returns a mask of the images to
        keep.
        """
        arrays = dict(np.load(source))
        labels = arrays["labels"]
        positions = np.array([np.sum(labels[:index] == label) for index, label in enumerate(labels)])
        kept, path = choose(labels, positions), self.work / f"{name}.npz"
        np.savez(path, images=arrays["images"][kept], labels=labels[kept], classes=arrays["classes"])
        return path

    def whole(self, name: str) -> Path:
        """Writes one data set with the training images followed by the test images, and returns its path."""
        parts, path = [np.load(self.file(name, split)) for split in ("train", "test")], self.work / f"{name}_all.npz"
        joined = {key: np.concatenate([part[key] for part in parts]) for key in ("images", "labels")}
        np.savez(path, classes=parts[0]["classes"], **joined)
        return path


def top1(model: Path, data: Path, **options: Any) -> str:
    return points(edgecaps.evaluate(model, data, **options)["top1"])


def between(interval: tuple[float, float]) -> str:
    return " to ".join(f"{100 * end:.1f}" for end in interval)


def cost(run: Path) -> Row:
    return [json.loads((run / "run.json").read_text())["settings"]["epochs"], (run / "minutes").read_text()]


def defaults(bench: Bench) -> Iterator[Row]:
    yield ["data", "flags", "top-1", "95% interval", "epochs", "minutes"]
    for name, flags in RECIPES:
        run, test = bench.train(bench.file(name, "train"), flags), bench.file(name, "test")
        figures = edgecaps.evaluate(run, test)
        yield [name, f"`{flags}`", points(figures["top1"]), between(figures["top1_interval"]), *cost(run)]


def sizes(bench: Bench) -> Iterator[Row]:
    yield ["data", "flags", "8 px", "12 px", "16 px", "whole", "its 95% interval", "`train`'s", "epochs", "minutes"]
    for name, flags in RANGES:
        run, test = bench.train(bench.file(name, "train"), flags), bench.file(name, "test")
        whole, outcome = edgecaps.evaluate(run, test), json.loads((run / "run.json").read_text())["outcome"]
        shrunk = [top1(run, test, size=size) for size in (8, 12, 16)]
        intervals = between(whole["top1_interval"]), between(outcome["val_top1_interval"])
        yield [name, f"`{flags}`", *shrunk, points(whole["top1"]), *intervals, *cost(run)]


def precisions(bench: Bench) -> Iterator[Row]:
    yield ["data", "flags", "FP32", "FP16", "INT8"]
    for name, recipes in COMPOSITES.items():
        for flags in recipes:
            run = bench.train(bench.file(name, "train"), flags)
            models = (edgecaps.export(run, precision=precision).model for precision in ("fp32", "fp16", "int8"))
            yield [name, f"`{flags}`", *(top1(model, bench.file(name, "test")) for model in models)]


def one_image(bench: Bench) -> Iterator[Row]:
    yield ["VLR", "top-1"]
    gallery = bench.subset("orl_gallery", bench.whole("orl"), lambda label, position: position == 0)
    probes = bench.subset("orl_probes", bench.whole("orl"), lambda label, position: position > 0)
    for side in 16, 8:
        yield [side, top1(bench.train(gallery, f"--vlr {side} --flip"), probes)]


def arcface(bench: Bench) -> Iterator[Row]:
    yield ["data", "flags", "top-1", "deformed", "epochs", "minutes"]
    for name, flags in (
        ("mnist", "--head arcface --vlr 28 --jitter 1.5"),
        ("cifar10", "--head arcface --vlr 32 --flip --jitter 1.2"),
    ):
        run, test = bench.train(bench.file(name, "train"), flags), bench.file(name, "test")
        yield [name, f"`{flags}`", top1(run, test), top1(run, test, deform=True), *cost(run)]


def ablation(bench: Bench) -> Iterator[Row]:
    yield ["model", "flags", "top-1, mean", "each seed", f"McNemar's p against {VLR_ONLY}"]
    data, test = bench.file("svhn10k", "train"), bench.file("svhn10k", "test")

    def runs(name: str) -> list[Path]:
        seeds = SEEDS if name in (VLR_ONLY, FULL) else SEEDS[:1]
        return [bench.train(data, f"{ABLATION_SCHEDULE} --seed {seed} {ABLATION[name]}") for seed in seeds]

    for name in ABLATION:
        scored = [edgecaps.evaluate(run, test, vs=base) for run, base in zip(runs(name), runs(VLR_ONLY), strict=False)]
        yield [
            name,
            f"`{ABLATION[name]}`" if ABLATION[name] else "",
            points(statistics.fmean(figures["top1"] for figures in scored)),
            ", ".join(points(figures["top1"]) for figures in scored),
            "" if name == VLR_ONLY else ", ".join(f"{figures['vs']['p_value']:.2g}" for figures in scored),
        ]


def strangers(bench: Bench) -> Iterator[Row]:
    yield [
        "trained on",
        "strangers accepted at 95% of known",
        "enrolled from 5 images",
        "known, before",
        "known, after",
    ]
    for name, count in ("orl", 30), ("lfw20", 50):
        known, known_test = (
            bench.subset(f"{name}_known_{split}", bench.file(name, split), lambda label, _, n=count: label < n)
            for split in ("train", "test")
        )
        others = bench.subset(f"{name}_others", bench.whole(name), lambda label, _, n=count: label >= n)
        gallery = bench.subset(f"{name}_enrol", others, lambda _, position: position < 5)
        probes = bench.subset(f"{name}_enrol_test", others, lambda _, position: position >= 5)
        run = bench.train(known, "--head arcface --vlr 16 --flip")
        before = edgecaps.evaluate(run, known_test, unknown=others)
        edgecaps.enroll(run, gallery, out=(enrolled := run / "enrolled.onnx"))
        accepted = points(before["unknown"]["at_95_percent_known"]["strangers_accepted"])
        yield [
            f"{count} of {name}",
            accepted,
            top1(enrolled, probes),
            points(before["top1"]),
            top1(enrolled, known_test),
        ]


def composites(bench: Bench) -> Iterator[Row]:
    yield ["data", "flags", "objects", "as clean images", "`edgecaps run`", "the plain loop"]
    for name, recipes in COMPOSITES.items():
        video, actors = camera.composite(
            load_data(bench.file(name, "test"), "test").samples, bench.work, camera.HD, 40, 1200
        )
        for flags in recipes:
            model = bench.train(bench.file(name, "train"), flags) / "model.onnx"
            yield [name, f"`{flags}`", len(actors), *camera.accuracy(model, video, actors)]


TABLES = {
    table.__name__: table
    for table in (sizes, defaults, precisions, one_image, arcface, ablation, strangers, composites)
}


def main(
    data: Annotated[
        Path,
        typer.Argument(
            help="A folder with NAME_train.npz and NAME_test.npz, or a NAME/ folder of splits, for each data set."
        ),
    ],
    tables: Annotated[
        list[str] | None, typer.Argument(help=f"The tables to measure: any of {', '.join(TABLES)}. Default: all.")
    ] = None,
    work: Path = Path("benchmarks/work"),
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for name in tables or TABLES:
        headings, *rows = TABLES[name](Bench(data, work))
        print_table(name, list(map(str, headings)), rows)


if __name__ == "__main__":
    typer.run(main)
