"""The review page's response times, as the number of tracks grows."""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import typer

from benchmarks.tables import print_table
from edgecaps.data.load import load_data
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.site import ReviewSite
from edgecaps_runtime.imaging.images import encode_png
from edgecaps_runtime.types import Array

CROPS_PER_TRACK = 6


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


class RandomEmbedder:
    """A stand-in embedder with random vectors of DINOv2's length. The server's time does not depend on the values."""

    identity = "random"

    def __call__(self, images: Sequence[Array]) -> Array:
        return np.random.default_rng().normal(size=(len(images), 768))


def times(path: Path, tracks: int) -> dict[str, float]:
    crops = [encode_png(sample.read()) for sample in load_data("digits", "test").samples]
    for number in range(tracks * CROPS_PER_TRACK):
        (track := path / "_unsorted" / str(number // CROPS_PER_TRACK)).mkdir(parents=True, exist_ok=True)
        (track / f"{number}.png").write_bytes(crops[number % len(crops)])
    start = time.perf_counter()
    with closing(ReviewSite(ReviewFolder(path), None, RandomEmbedder)) as site:
        starting, page = 1000 * (time.perf_counter() - start), site.app().test_client()
        while (state := page.get("/cards.json").json)["progress"]["embedded"] < tracks:
            time.sleep(1)

        def answer() -> None:
            label = "abc"[state["progress"]["answers"] % 3]
            page.post("/label", json={"labels": {state["question"]: label}})
            state.update(page.get("/cards.json?count=120").json)

        loading = milliseconds(lambda: (page.get("/"), page.get("/cards.json?count=120")))
        early = max(milliseconds(answer) for _ in range(30))
        page.post("/label", json={"labels": {one: "abc"[len(one) % 3] for one in page.get("/ids.json").json[::2]}})
        state.update(page.get("/cards.json?count=120").json)
        return {
            "Starting": starting,
            "Loading the page": loading,
            "An answer and the next question: the slowest of the first 30": early,
            "The same, with half of the tracks answered": max(milliseconds(answer) for _ in range(30)),
        }


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        os.environ["EDGECAPS_CACHE"] = work
        few, many = (times(Path(work, str(tracks)), tracks) for tracks in (1000, 10_000))
    rows = [[step, f"{few[step]:.0f}", f"{many[step]:.0f}", f"{many[step] / few[step]:.1f}x"] for step in few]
    print_table("The review page", ["ms", "1,000 tracks", "10,000", "ratio"], rows)


if __name__ == "__main__":
    typer.run(main)
