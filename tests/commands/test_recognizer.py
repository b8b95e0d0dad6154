from pathlib import Path

import numpy as np
import pytest

import edgecaps
from tests.helpers import digit_images, save_image


def test_the_public_api():
    assert all(callable(getattr(edgecaps, name)) for name in edgecaps.__all__)


def test_recognizer_takes_files_and_arrays_and_explains_the_rest(trained):
    image = digit_images()[0][700]
    with edgecaps.Recognizer(trained) as recognizer:
        given = [image, np.dstack([image] * 3), save_image(Path("7.png"), image), "7.png"]
        assert [found.label for found in recognizer.predict(given)] == ["7"] * 4
        assert [[found.label for found in recognizer.predict(one)] for one in given] == [["7"]] * 4
        assert recognizer.predict([]) == []
        with pytest.raises(edgecaps.UserError, match="uint8"):
            recognizer.predict([image / 255])
        with pytest.raises(edgecaps.UserError, match="use predict"):
            recognizer.scores(image[None])


def test_predict(cli, trained):
    save_image(Path("in/[b]7.png"), digit_images()[0][700])
    (row,) = cli.json("predict", trained, "in")
    assert (row["image"], row["label"], 0.5 < row["score"] <= 1) == ("in/[b]7.png", "7", True)
    assert "in/[b]7.png" in cli("predict", trained, "in").out
    assert "does not exist" in cli.error("predict", trained, "missing.png")
