"""The real-footage tables of docs/accuracy.md."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import edgecaps
from benchmarks.accuracy import Bench
from benchmarks.library_loop import library_loop
from benchmarks.tables import cells, print_table
from edgecaps.data.footage.clips import open_footage
from edgecaps.evaluation.tracks import ClipScorer, figures_of

SCENES = [f"footage/{name}.mp4" for name in ("pets", "highway", "shaking", "tree", "crowd", "street")]
SKY = "sky/test"  # The true boxes of this scene are drawn loosely.


def library_figures(footage: Path, loose: bool) -> dict[str, Any]:
    totals, has_ids = Counter[str](), True
    for clip in open_footage(footage):
        truth = clip.truth()
        scorer, has_ids = ClipScorer(loose, truth.has_ids), has_ids and truth.has_ids
        for index, objects in enumerate(library_loop(clip.frames)):
            scorer.add(truth.frames.get(index, []), objects)
        totals += scorer.totals()
    return figures_of(totals, has_ids)


def main(
    data: Annotated[Path, typer.Argument(help="A folder with footage/ and sky/.")], work: Path = Path("benchmarks/work")
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    run = Bench(data, work).train(data / "sky", "")
    ours = {scene: edgecaps.evaluate(run, data / scene, loose=scene == SKY, threshold=0) for scene in [*SCENES, SKY]}
    rows = [
        [
            scene,
            *cells(figures, "recall", "precision", "f1", "idf1"),
            *cells(library_figures(data / scene, scene == SKY), "f1", "idf1"),
        ]
        for scene, figures in ours.items()
    ]
    print_table("Finding", ["scene", "recall", "precision", "F1", "IDF1", "library loop: F1", "IDF1"], rows)
    print_table(
        "Naming", ["scene", "named F1", "label accuracy"], [[SKY, *cells(ours[SKY], "named_f1", "label_accuracy")]]
    )


if __name__ == "__main__":
    typer.run(main)
