import json
from pathlib import Path

import pytest

from edgecaps import UserError
from tests.data.loading import labels, make
from tests.helpers import digit_images, save_image


def test_junk_is_ignored_and_classes_sort_naturally():
    make(
        *(f"d/{name}/a.png" for name in ("10", "2", "B", "a", ".ipynb_checkpoints", "__MACOSX", "2/.ipynb_checkpoints"))
    )
    for junk in ".DS_Store", "2/._a.jpg", "2/Thumbs.db":
        Path("d", junk).write_text("junk")
    assert labels("d") == ["2", "10", "a", "B"]


def test_split_folders_are_splits_not_classes():
    make("d/train/a/1.png", "d/train/b/1.png", "d/Val/a/1.png", "d/test/b/1.png", "d/extra/c/1.png")
    make("vehicles/train/1.png", "vehicles/van/1.png")
    assert labels("vehicles") == ["train", "van"]
    assert [labels("d", purpose) for purpose in ("train", "val", "test")] == [["a", "b"], ["a"], ["b"]]


def test_classes_are_matched_by_name_and_damaged_files_are_named(cli, trained):
    for number, (image, label) in enumerate(zip(*digit_images(step=20), strict=True)):
        if label in "379":
            save_image(Path("d", label, f"{number}.png"), image)
    Path("d/3/empty.png").touch()
    Path("d/7/cut.jpg").write_bytes(save_image(Path("whole.jpg")).read_bytes()[:-40])
    outcome = cli("eval", trained, "d", "--json")
    assert json.loads(outcome.out)["count"] == 15
    assert json.loads(outcome.out)["top1"] > 0.8
    assert all(text in outcome.err for text in ("empty.png", "cut.jpg", "Skipped 2 of the 17"))


def test_folders_without_classes_name_the_cause():
    Path("d").mkdir()
    with pytest.raises(UserError, match="holds no images"):
        labels("d")
    make("d/1.png")
    with pytest.raises(UserError, match="no labels"):
        labels("d")
    assert labels("d", labelled=False) == [None]
