import shutil
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgecaps.data.load import load_data
from edgecaps.review import order
from edgecaps.review.folder import ReviewFolder
from tests.helpers import digit_images, save_image

FILES = "a/t/1.png", "a/t/2.png", "a/t/10.png", "b/t/1.png", "b/t/deep/2.png", "a/x.png", "b/x.png", "_unsorted/u/1.png"


def contents():
    return {str(file): file.read_bytes() for file in Path("crops").rglob("*.png")}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from(["a", "b", "c", None])), max_size=8))
def test_after_every_rename_all_crops_are_valid_data_and_undo_restores_them(steps):
    shutil.rmtree("crops", ignore_errors=True)
    for level, name in enumerate(FILES):
        save_image(Path("crops", name), np.full((4, 4), level, np.uint8))
    before, folder, rename = contents(), ReviewFolder(Path("crops")), Path.rename

    def rename_and_check(path, target):
        rename(path, target)
        samples = load_data("crops", "train", labelled=False).samples
        assert sorted(sample.read().max() for sample in samples) == list(range(len(FILES)))

    with mock.patch.object(Path, "rename", rename_and_check):
        for number, label in steps:
            card = folder.cards[sorted(folder.cards)[number % len(folder.cards)]]
            if label:
                folder.move({card.id: label})
            elif len(card.crops) > 1:
                folder.split(card.id, card.crops[1])
            assert folder.cards == ReviewFolder(Path("crops")).cards
        while folder.can_undo:
            folder.undo()
    assert contents() == before


def test_alike_tracks_are_neighbours(monkeypatch):
    monkeypatch.setattr(order, "MOST_CLUSTERED", 300)
    for number, (image, label) in enumerate(zip(*digit_images(step=2), strict=True)):
        save_image(Path(f"crops/_unsorted/{number * 7919 % 500}-{label}/0.png"), image)
    folder = ReviewFolder(Path("crops"))
    labels = np.array([card.name[-1] for card in order.Order(folder, None).sorted(folder.cards.values())])
    assert np.mean(labels[1:] == labels[:-1]) > 0.7


def test_what_is_no_folder_of_crops_is_named(cli):
    assert "not a folder" in cli.error("review", "missing")
    assert "holds no crops" in cli.error("review", ".")
    save_image(Path("data/train/a/1.png")), save_image(Path("data/test/a/1.png"))
    assert "one at a time" in cli.error("review", "data")
