import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest

import edgecaps
from edgecaps.commands import teach
from edgecaps.data.footage.frames import read_frames
from edgecaps.teaching.teacher import Answer
from edgecaps.training.detector import trainer
from edgecaps_runtime.sources.parse import parse_source
from tests.commands.test_train_detector import GROUND, film_walkers, use_small_batches
from tests.helpers import EDGECAPS, ROOT
from tests.system.serving import mjpeg_camera

QUICK = "--steps", 160, "--epochs", 8, "--device", "cpu"


class ColourTeacher:
    """It calls the red walkers of `film_walkers` cars and the others people, and only sees the picture's left half."""

    identity, classes, sure, takes_any_size = "colours", ("person", "car", "bus"), 0.7, False

    def __init__(self):
        self.frames = 0

    def __call__(self, image):
        self.frames += 1
        stats = cv2.connectedComponentsWithStats(np.uint8(image[..., 2] > 170))[2][1:]
        boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)
        return Answer(boxes, np.eye(3)[np.int_(boxes[:, 1] > 70)] * np.where(boxes[:, :1] < 80, 0.95, 0.4))


@pytest.fixture
def teacher(monkeypatch):
    made = ColourTeacher()
    use_small_batches(monkeypatch)
    monkeypatch.setattr(teach, "open_teacher", lambda *_: made)
    return made


@pytest.mark.full
def test_it_resumes_without_asking_again_and_tracks_carry_names_to_where_the_teacher_is_unsure(
    cli, teacher, monkeypatch
):
    film_walkers(Path("yard.mp4"))
    Path("yard.gt.txt").write_text("This truth is damaged, and is not read.")
    Path("model/crops/mine").mkdir(parents=True)
    line = re.search(r"(?m)^edgecaps (teach .*)", (ROOT / "docs/guide.md").read_text())[1]
    command = *shlex.split(line.replace("person,car", "'Person, car,bus'")), *QUICK
    assert "--overwrite" in cli.error(*command)

    def save_and_stop(path, groups, notes, save=trainer.save_tensors):
        save(path, groups, notes)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "save_tensors", save_and_stop)
        assert "same command" in cli.error(*command, "--overwrite")
    asked = teacher.frames
    with monkeypatch.context() as patch:
        patch.setattr(teach, "train_model", mock.Mock(side_effect=KeyboardInterrupt))
        assert "Resuming after round 1" in cli.error(*command, "--overwrite")
    with monkeypatch.context() as patch:
        patch.setattr(teach, "open_teacher", None)  # The recognizer needs no teacher.
        resumed = cli(*command, "--overwrite", "--json")
    assert teacher.frames == asked < 250
    assert "too few tracks of these classes: person" in resumed.err
    assert "not learnt, since the teacher named no track so: bus" in resumed.err
    figures = json.loads(resumed.out)
    assert figures["tracks"]["person"] > figures["tracks"]["car"] > figures["tracks"]["bus"] == 0
    assert figures["agreement"]["top1"] is None  # A handful of tracks prove nothing.
    assert figures["travelling"]["wanted"] > 0.9
    assert cli.json(*command, "--resume") == figures
    assert "--overwrite" in cli.error(*command, "--resume", "--seed", 1)
    assert "--overwrite" in cli.error(*command)
    assert len(list(Path("model").glob("crops-*/mine"))) == 1
    assert cv2.imread(figures["examples"]).shape[1] > 1000

    results = edgecaps.stream("model", source="yard.mp4", threshold=0)
    named = [(found.box, found.label) for result in results for found in result.objects]
    right = [label == ("car" if top > 70 else "person") for (left, top, _, _), label in named if left > 90]
    assert len(right) > 150
    assert np.mean(right) > 0.9
    assert cli.json("train", figures["crops"], "--out", "again", "--epochs", 1, "--device", "cpu")["model"]


@pytest.mark.full
def test_what_was_not_asked_for_is_not_reported_and_a_bad_model_replaces_nothing(cli, teacher, monkeypatch):
    film_walkers(Path("yard.mp4"))
    command = "teach", "yard.mp4", "--classes", "person", "--out", "run", "--overwrite", "--ask", 60
    figures = cli.json(*command, *QUICK)
    assert figures["others"] > 0
    assert 0.2 < figures["travelling"]["others"] < 0.45
    tops = np.array([found.box[1] for result in edgecaps.stream("run", source="yard.mp4") for found in result.objects])
    assert np.sum(tops < 70) > 400
    assert np.sum(tops > 70) < 10

    # This teacher takes one patch of the ground for a person, and sees nothing that moves.
    working, lamp = Path("run/model.onnx").read_bytes(), Answer(np.array([[70.0, 102, 82, 118]]), np.eye(3)[:1])
    monkeypatch.setattr(ColourTeacher, "__call__", lambda *_: lamp)
    teacher.identity = "blind"
    error = cli.error(*command, *QUICK)
    assert re.search("got no label|No track could be named", error)
    assert cv2.imread(re.search(r"See (\S+png)", error)[1]).shape[1] > 1000
    assert Path("run/model.onnx").read_bytes() == working


def test_a_real_yolo_teaches_one_class(real_data):
    video, yolo = real_data / "footage/pets.mp4", str(real_data / "yolox_nano.onnx")
    taught = edgecaps.teach(video, classes="person", teacher=yolo, out="run", last=200, steps=60, epochs=2)
    assert edgecaps.evaluate(taught["run"], video, first=200, last=300, threshold=0)["named_f1"] > 0.75


def test_a_camera_is_recorded_anew_after_a_failure_but_not_after_a_stop(cli, teacher, monkeypatch):
    with mjpeg_camera(GROUND) as address:
        command = "teach", address, "--out", "run", "--last", 12, "--classes"
        assert "too few to learn from" in cli.error(*command, "car")
        with monkeypatch.context() as patch:
            patch.setattr(teach, "survey", mock.Mock(side_effect=KeyboardInterrupt))
            assert "Recording" in cli.error(*command, "car")
    (recording,) = Path("run/teaching").glob("camera-*")
    assert len(list(read_frames(parse_source(str(recording)), 99))) == 12
    assert "too few to learn from" in cli.error(*command, "person")
    assert not list(Path("run/teaching").glob("camera-*"))


def test_mistakes_are_named_before_any_work(cli, teacher):
    film_walkers(Path("yard.mp4"))
    Path("empty").mkdir()
    Path("unfinished.mp4").touch()
    for data, classes, cause in (
        ("yard.mp4", "cars", "nearest names are car"),
        ("yard.mp4", " , ", "needs a name"),
        ("typo.mp4", "car", "does not exist"),
        (".", "car", "unfinished.mp4"),
        ("empty", "car", "holds no video"),
    ):
        assert cause in cli.error("teach", data, "--classes", classes, "--out", "run")
    assert not teacher.frames
    assert not Path("run").exists()


def test_a_missing_extra_or_network_is_named(cli, monkeypatch):
    film_walkers(Path("yard.mp4"))
    command = "teach", "yard.mp4", "--classes", "car", "--out", "run"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "no_models"}
    done = subprocess.run([*EDGECAPS, *command], env=offline, capture_output=True, text=True)
    assert (done.returncode, "cannot be downloaded" in done.stderr) == (1, True)
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, "edgecaps.teaching.hub_teacher", raising=False)
    assert "'.[teach]'" in cli.error(*command)
    assert not Path("run").exists()
