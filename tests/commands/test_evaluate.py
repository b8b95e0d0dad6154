import re
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import digit_images, save_digits


def test_eval_in_full(cli, trained, arcface):
    known, strangers = save_digits("known.npz", "test", 2, "01234567"), save_digits("strangers.npz", "test", 1, "89")
    command = "eval", arcface, known, "--vs", trained, "--unknown", strangers
    figures = cli.json(*command, "--report", "report.html")
    assert figures["count"] == sum(row["count"] for row in figures["classes"]) == 400
    assert figures["top1_interval"][0] < figures["top1"] <= figures["top5"]
    versus, unknown = figures["vs"], figures["unknown"]
    assert versus["only_this_right"] - versus["only_other_right"] == round(400 * (figures["top1"] - versus["top1"]))
    assert all(row["target"] - 0.02 < row["strangers_accepted"] <= row["target"] for row in unknown["thresholds"])
    assert unknown["strangers_accepted"] < 0.5 < unknown["known_accepted"]
    page = Path("report.html").read_text()
    for part in (
        "Confusion matrix",
        "surest mistakes",
        "impostor",
        "object size",
        "Learning curves",
        "PCA",
        "reconstructions",
    ):
        assert part in page
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert all(text in cli(*command).out for text in ("Top-1", "McNemar", "for 5% of strangers"))


def test_two_models_are_compared_over_groups(cli, trained, arcface):
    images, labels = digit_images("test", 1)
    np.savez("tracks.npz", images=images, labels=labels, groups=np.arange(len(labels)) % 3)
    assert cli.json("eval", trained, "digits", "--vs", arcface)["vs"]["p_value"] < 1e-6
    assert cli.json("eval", trained, "tracks.npz", "--vs", arcface)["vs"]["p_value"] == pytest.approx(0.25)


def test_deforming_is_seeded_and_harder(cli, trained):
    first, again = (cli.json("eval", trained, "digits", "--deform")["top1"] for _ in range(2))
    assert 0.7 < first == again < cli.json("eval", trained, "digits")["top1"]


def test_eval_names_foreign_classes(cli, arcface):
    assert "Left out 200 images" in cli("eval", arcface, "digits").err
    assert "matched by name" in cli.error("eval", arcface, save_digits("other.npz", keep="9"))
