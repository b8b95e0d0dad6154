"""The commands of docs/guide.md, as they are written, but with short trainings."""

import json
import re
import shlex
import shutil
from pathlib import Path

import cv2

from tests.commands.test_train_detector import film_walkers
from tests.helpers import ROOT
from tests.system.serving import get, served
from tests.system.test_mqtt import broker, retained

SHORTER = {"train-detector": ["--steps", 300], "train": ["--epochs", 40], "profile": ["--seconds", 0, "--batch", 1]}


def label_crops(port):
    """As the user would: by colour."""
    labels = {}
    for track in Path("crops/_unsorted").iterdir():
        pixels = cv2.imread(str(next(track.iterdir())))
        blue, green, _ = pixels[len(pixels) // 2, pixels.shape[1] // 2].tolist()
        labels[f"_unsorted/{track.name}"] = "_rejected" if green < 100 else "walker" if blue > green - 20 else "jogger"
    assert (
        get(port, "/label", json.dumps({"labels": labels}).encode(), **{"Content-Type": "application/json"})[0] == 200
    )


def test_from_a_camera_and_no_labels_to_counts_and_a_measured_model(cli, few_queries):
    shutil.copy(film_walkers(Path("gate.mp4")), "yard.mp4")
    guide, printed = (ROOT / "docs/guide.md").read_text(), {}
    Path("yard.toml").write_text(re.search(r"(?s)```toml(.*?)```", guide)[1])
    with broker() as (port, _):
        guide = guide.replace("USER:${MQTT_PASSWORD}@HOST/", f"127.0.0.1:{port}/home/").replace(
            "8080", "0 --max-frames 5"
        )
        parts = re.split("## A survey|## Classes that", guide)
        steps, _, with_own_classes = (re.findall(r"(?m)^edgecaps (.*)", part) for part in parts)
        for line in [*with_own_classes, *steps[1:]]:  # tests/commands/test_teach.py runs the first step.
            command, *words = shlex.split(line)
            if command == "review":
                with served(command, *words, "--embedder", "pixels") as (page, _):
                    label_crops(page)
            else:
                printed[command] = cli(command, *words, *SHORTER.get(command, [])).out
        kept = retained(port)
    configs = [json.loads(text) for topic, text in kept.items() if topic.endswith("/config")]
    texts = {config["name"]: kept[config["state_topic"]] for config in configs}
    states = {name: int(text) for name, text in texts.items() if text != "working"}
    assert (states["gate in"], states["gate out"]) == (3, 5)
    assert min(states["gate in walker"], states["gate out jogger"]) > states["gate in jogger"] == 0
    recall, precision = map(float, re.search(r"recall ([\d.]+)%, precision ([\d.]+)%", printed["eval"]).groups())
    assert 60 < recall < 70  # the red third of the walkers was rejected
    assert precision > 95
    assert "detector.onnx" in printed["profile"]
