"""The accuracy of the review page's guesses after a few answers, which come from the ground truth of road/train."""

import json
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import edgecaps
from benchmarks.tables import print_table
from benchmarks.true_tracks import cut_true_tracks
from edgecaps.commands.process import prepare_opencv
from edgecaps.commands.review import embedder_loader
from edgecaps.review.embeddings import DEFAULT_EMBEDDER
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.site import ReviewSite


def labelled(crops: Path, classes: dict[str, str], answers: int, embedder: str, seed: int) -> dict[str, float]:
    """Answers the page's questions and accepts its guesses. Returns the share of each class's guesses that is right."""
    with closing(ReviewSite(folder := ReviewFolder(crops), None, embedder_loader(embedder), seed)) as site:
        page = site.app().test_client()
        while (progress := page.get("/cards.json?label=none").json["progress"])["embedded"] not in (None, len(classes)):
            if progress["problem"]:
                raise SystemExit(progress["problem"])
            time.sleep(1)
        for _ in range(answers):
            question = page.get("/cards.json?count=1").json["question"]
            page.post("/label", json={"labels": {question: classes[Path(question).name]}})
        page.post("/accept", json={"cards": page.get("/ids.json").json})
    others = [(classes[card.name], card.label) for card in folder.cards.values() if not card.is_answered]
    by_class = {name: [true == given for true, given in others if true == name] for name in sorted({*classes.values()})}
    return {"all": np.mean([true == given for true, given in others])} | {k: np.mean(v) for k, v in by_class.items()}


def trained_figures(crops: Path, far: Path, run: Path) -> float:
    """Trains a recognizer on the folder, and returns its top-1 on crops of the true boxes in the `far` footage."""
    edgecaps.train(crops, vlr="8-16", out=run)
    cut = cut_true_tracks(far, test := run.with_name("far"))
    for name, label in cut.items():
        (test / label).mkdir(exist_ok=True)
        (test / "_unsorted" / name).rename(test / label / name)
    # `evaluate` skips images of classes that the model lacks. The next line counts those images as wrong.
    figures = edgecaps.evaluate(run, test)
    return float(figures["top1"] * figures["count"] / len(list(test.rglob("*.png"))))


def main(
    data: Annotated[Path, typer.Argument(help="A folder that contains road/.")],
    answers: int = 30,
    runs: int = 5,
    embedder: str = DEFAULT_EMBEDDER,
    train: Annotated[bool, typer.Option(help="Also train on the first run's labels, and test on road/far.")] = False,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    prepare_opencv()
    with tempfile.TemporaryDirectory() as work:
        classes = cut_true_tracks(data / "road/train", unsorted := Path(work, "unsorted"))
        folders = [Path(shutil.copytree(unsorted, Path(work, str(seed)))) for seed in range(runs)]
        shares = [labelled(folder, classes, answers, embedder, seed) for seed, folder in enumerate(folders)]
        means = {name: float(np.mean([own[name] for own in shares])) for name in shares[0]}
        figures: dict[str, Any] = {"answers": answers, "tracks": len(classes), "agreement": means.pop("all")}
        figures |= {"runs": [own["all"] for own in shares], "by_class": means}
        if train:
            figures["far_top1"] = trained_figures(folders[0], data / "road/far", Path(work, "run"))
    if as_json:
        print(json.dumps(figures))
    else:
        print_table("Labelling", ["figure", "value"], [[name, value] for name, value in figures.items()])


if __name__ == "__main__":
    typer.run(main)
