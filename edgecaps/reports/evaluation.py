"""The page of `edgecaps eval --report`."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.evaluation.robustness import accuracy_by_size
from edgecaps.evaluation.scoring import Scored
from edgecaps.inference.recognizer import Recognizer
from edgecaps.reports.page import data_address, picture, plot, write_page
from edgecaps.run_folder.folder import RunFolder
from edgecaps_runtime.types import Array

MAX_MISTAKES_SHOWN = 24
MAX_CLASSES_NAMED = 20


def write_evaluation_report(
    path: Path, recognizer: Recognizer, scored: Scored, figures: dict[str, Any], strangers: Array | None
) -> None:
    plots: dict[str, str] = {}
    _confusion(plots, scored)
    _scores(plots, scored, strangers, recognizer.info.threshold)
    with plot(plots, "Accuracy against object size", "longer side, pixels", "top-1, %") as axes:
        accuracy = accuracy_by_size(recognizer, scored)
        axes.plot(list(accuracy), [100 * value for value in accuracy.values()], "o-")
        axes.set_xlim(min(accuracy) - 0.5, max(accuracy) + 0.5)
        axes.axvspan(max(recognizer.sizes[0]) - 0.2, max(recognizer.sizes[-1]) + 0.2, alpha=0.12, label="trained for")
    run = RunFolder(recognizer.path.parent)
    if run.epochs.exists():
        _learning(plots, run.read(run.epochs)["epochs"])
    if run.capsules.exists():
        _capsules(plots, run.read(run.capsules))
    reconstructions = None
    if run.reconstructions.exists():
        reconstructions = data_address(run.reconstructions.read_bytes(), "image/png")
    wrong = ~scored.right
    pairs = Counter(zip(scored.truth[wrong], scored.guesses[wrong], strict=True)).most_common(10)
    write_page(
        path,
        "evaluation.html",
        figures=figures,
        info=recognizer.info,
        size=recognizer.crop_shape.one_frame.size,
        plots=plots,
        mistakes=_mistakes(scored),
        confusions=[(scored.classes[truth], scored.classes[guess], count) for (truth, guess), count in pairs],
        reconstructions=reconstructions,
    )


def _confusion(plots: dict[str, str], scored: Scored) -> None:
    shown = np.arange(len(scored.classes))
    title = "Confusion matrix"
    if len(shown) > MAX_CLASSES_NAMED:
        wrong = np.concatenate([scored.truth[~scored.right], scored.guesses[~scored.right]])
        shown = np.sort(np.argsort(-np.bincount(wrong, minlength=len(shown)), kind="stable")[:MAX_CLASSES_NAMED])
        title += f": the {len(shown)} most confused of {len(scored.classes)} classes"
    is_true = scored.truth == shown[:, None]
    is_guessed = scored.guesses == shown[:, None]
    matrix = is_true.astype(int) @ is_guessed.T
    shares = matrix / np.maximum(is_true.sum(axis=1, keepdims=True), 1)
    with plot(plots, title, "predicted class", "true class", height=5) as axes:
        axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # The square root makes rare confusions visible.
        names = [_shortened(scored.classes[number]) for number in shown]
        axes.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 2 else 0)
        axes.set_yticks(range(len(names)), names)
        for row, column in zip(*matrix.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 0.3 else "black"
            axes.text(column, row, matrix[row, column], ha="center", va="center", size=7, color=colour)


def _shortened(name: str) -> str:
    """Shortens a long name in the middle, because long names often differ only at their ends."""
    return name if len(name) <= 16 else f"{name[:8]}…{name[-7:]}"


def _scores(plots: dict[str, str], scored: Scored, strangers: Array | None, threshold: float) -> None:
    groups = {
        "genuine: the true class": scored.genuine,
        "impostor: the best other class": scored.impostor,
        "strangers: their best class": strangers,
    }
    with plot(plots, "Genuine and impostor scores", "score", "share of images") as axes:
        for name, scores in groups.items():
            if scores is not None:
                weights = np.full(len(scores), 1 / len(scores))
                axes.hist(scores, 50, range=(0, 1), weights=weights, alpha=0.6, label=name)
        axes.axvline(threshold, color="black", linestyle=":", label="the model's threshold")


def _learning(plots: dict[str, str], epochs: list[dict[str, Any]]) -> None:
    numbers = [epoch["epoch"] for epoch in epochs]
    with plot(plots, "Learning curves: accuracy", "epoch", "top-1 at VLR, %") as axes:
        for key, name in ("train_top1", "training, with jitter"), ("val_top1", "validation"):
            if epochs[0][key] is not None:
                axes.plot(numbers, [100 * epoch[key] for epoch in epochs], label=name)
    with plot(plots, "Learning curves: losses", "epoch", "weighted loss") as axes:
        axes.set_yscale("log")
        # The default tick labels of a log axis are mathtext formulas, and page.py turns off the parsing of formulas.
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        for name in epochs[0]["losses"]:
            axes.plot(numbers, [epoch["losses"][name] for epoch in epochs], label=name)


def _capsules(plots: dict[str, str], stored: dict[str, Any]) -> None:
    points = np.array(stored["points"])
    labels = np.array(stored["labels"])
    with plot(plots, "Capsules, by PCA", "first component", "second component") as axes:
        for number, label in enumerate(dict.fromkeys(labels)):
            own = points[labels == label]
            axes.scatter(own[:, 0], own[:, 1], s=6, alpha=0.5)
            if number < MAX_CLASSES_NAMED:
                axes.annotate(_shortened(label), tuple(np.median(own, axis=0)), ha="center", weight="bold", size=9)


def _mistakes(scored: Scored) -> list[dict[str, Any]]:
    wrong = np.flatnonzero(~scored.right)
    surest = wrong[np.argsort(-scored.impostor[wrong])[:MAX_MISTAKES_SHOWN]]
    return [
        {
            "name": scored.samples[index].name,
            "original": picture(scored.samples[index].read()),
            "crop": picture(scored.crops[index]),
            "truth": scored.samples[index].label,
            "guess": scored.classes[scored.guesses[index]],
            "score": float(scored.impostor[index]),
        }
        for index in surest
    ]
