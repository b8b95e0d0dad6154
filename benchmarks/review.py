"""How the review page's time grows with its folder."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import typer

from benchmarks.tables import print_table
from edgecaps.data.load import load_data
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.order import Order
from edgecaps.review.site import ReviewSite
from edgecaps_runtime.imaging.images import encode_png

CROPS_A_TRACK = 6


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def times(path: Path, tracks: int) -> dict[str, float]:
    crops = [encode_png(sample.read()) for sample in load_data("digits", "test").samples]
    for number in range(tracks * CROPS_A_TRACK):
        (track := path / "_unsorted" / str(number // CROPS_A_TRACK)).mkdir(parents=True, exist_ok=True)
        (track / f"{number}.png").write_bytes(crops[number % len(crops)])
    start, folder = time.perf_counter(), ReviewFolder(path)
    client = ReviewSite(folder, Order(folder, None)).app().test_client()
    labels = dict.fromkeys(list(folder.cards)[:50], "a")
    return {
        "starting": 1000 * (time.perf_counter() - start),
        "loading the page": milliseconds(lambda: (client.get("/"), client.get("/cards.json"))),
        "labelling 50 tracks, and showing the next": milliseconds(
            lambda: (client.post("/label", json={"labels": labels}), client.get("/cards.json"))
        ),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        few, many = (times(Path(work, str(tracks)), tracks) for tracks in (1000, 10_000))
    rows = [[step, f"{few[step]:.0f}", f"{many[step]:.0f}", f"{many[step] / few[step]:.1f}x"] for step in few]
    print_table("The review page", ["ms", "1,000 tracks", "10,000", "ratio"], rows)


if __name__ == "__main__":
    typer.run(main)
