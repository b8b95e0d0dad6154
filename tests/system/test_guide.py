"""The commands of docs/detectors.md, as they are written, but with short trainings."""

import re
import shlex
import shutil
from pathlib import Path

import cv2

from tests.api.test_train_detector import film_walkers
from tests.helpers import ROOT

SHORTER = {"train-detector": ["--steps", 200], "train": ["--epochs", 10], "profile": ["--seconds", 0, "--batch", 1]}


def sort_crops():
    """As the user would: by colour."""
    for track in list(Path("crops/_unsorted").iterdir()):
        pixels = cv2.imread(str(next(track.iterdir())))
        blue, green, _ = pixels[len(pixels) // 2, pixels.shape[1] // 2].tolist()
        (folder := Path("crops", "_rejected" if green < 100 else "walker" if blue > green - 20 else "jogger")).mkdir(
            exist_ok=True
        )
        track.rename(folder / track.name)


def test_from_a_camera_and_no_labels_to_a_measured_model(cli):
    shutil.copy(film_walkers(Path("gate.mp4")), "yard.mp4")
    guide = (ROOT / "docs/detectors.md").read_text().partition("## What it learns from")[0]
    printed = {}
    for line in re.findall(r"(?m)^edgecaps (.*)", guide):
        command, *words = shlex.split(line)
        printed[command] = cli(command, *words, *SHORTER.get(command, [])).out
        if command == "collect":
            sort_crops()
    recall, precision = map(float, re.search(r"recall ([\d.]+)%, precision ([\d.]+)%", printed["eval"]).groups())
    assert 60 < recall < 70  # the red third of the walkers was rejected
    assert precision > 95
    assert "detector.onnx" in printed["profile"]
