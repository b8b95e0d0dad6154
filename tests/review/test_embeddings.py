import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edgecaps.commands.review import embedder_loader
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.site import ReviewSite
from tests.helpers import from_setup, save_image, wait_for
from tests.review.test_folder import unsorted_digits


def when_embedded(site):
    page = site.app().test_client()
    wait_for(
        lambda: (own := page.get("/cards.json").json["progress"])["problem"] or own["embedded"] == own["tracks"], 90
    )
    return page


class CountingEmbedder:
    identity = "counting"

    def __init__(self):
        self.sides = []

    def __call__(self, images):
        self.sides += [len(image) for image in images]
        return np.array([[image.mean(), 1] for image in images])


def test_each_tracks_sharpest_view_is_embedded_once_wherever_it_is_moved():
    embedder, rng = CountingEmbedder(), np.random.default_rng(0)
    for track in range(20):
        for side in 8, 30, 12:
            save_image(Path(f"crops/_unsorted/{track}/{side}.png"), rng.integers(255, size=(side, side), dtype="uint8"))
    for folder in "crops", shutil.copytree("crops/_unsorted", "copy/a").partition("/")[0]:
        with closing(ReviewSite(ReviewFolder(Path(folder)), None, lambda: embedder)) as site:
            when_embedded(site)
    assert embedder.sides == [30] * 20


def test_a_network_that_does_not_load_is_reported_and_the_pixels_guess():
    def fail():
        raise OSError("no route")

    unsorted_digits(10, keep="01")
    with closing(ReviewSite(folder := ReviewFolder(Path("crops")), None, fail)) as site:
        page = when_embedded(site)
        page.post("/label", json={"labels": {card: card[-1] for card in list(folder.cards)[:12]}})
        state = page.get("/cards.json").json
    assert "no route" in state["progress"]["problem"]
    assert [card["guess"]["label"] for card in state["cards"]] == [card["id"][-1] for card in state["cards"]]


@pytest.mark.full
def test_the_real_dinov2_spreads_a_few_answers():
    from_setup("EDGECAPS_TEST_DOWNLOADS")
    unsorted_digits(6, keep="018")
    with closing(ReviewSite(folder := ReviewFolder(Path("crops")), None, embedder_loader(None), seed=0)) as site:
        page = when_embedded(site)
        for _ in range(9):
            state = page.get("/cards.json").json
            page.post("/label", json={"labels": {state["question"]: state["question"][-1]}})
        page.post("/accept", json={"cards": page.get("/ids.json").json})
    assert not state["progress"]["problem"]
    assert np.mean([card.label == card.name[-1] for card in folder.cards.values()]) > 0.9
