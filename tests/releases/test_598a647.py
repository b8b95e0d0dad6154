"""The folder 598a647 holds two detectors that this release trained on DRONE's first 40 frames, one of them halfway."""

import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import SKY

RELEASE = "598a647"
DRONE = SKY / "ir_drone_040.mp4"
RELEASED_F1 = 0.987


@pytest.fixture
def detectors(tmp_path):
    shutil.copytree(Path(__file__).with_name(RELEASE), tmp_path, dirs_exist_ok=True)


def test_a_refitted_run_scores_as_it_did_and_its_gate_claims_nothing_held_out(cli):
    assert cli.json("eval", "refitted", "groups.npz")["top1"] == json.loads(Path("top1.json").read_text())
    exported = cli.json("export", "refitted", "--precision", "fp16")
    assert (exported["held_out"], exported["gate"][-1]["top1"]) == (0, None)
    assert exported["gate"][-1]["agreement"] > 0.9


def test_a_half_trained_run_resumes_to_the_weights_of_an_unbroken_one(cli):
    assert "Resuming after epoch 1" in cli("train", "--resume", "--out", "half", "--device", "cpu").err
    assert Path("half/weights.safetensors").read_bytes() == Path("refitted/weights.safetensors").read_bytes()


def test_a_config_with_count_only_counts(cli, film):
    assert cli.json("run", "refitted", "--config", "yard.toml")["counts"]["zone 1"]["entries"] == {
        "unknown": len(film.actors)
    }


def test_a_detector_finds_what_it_did_and_converts_without_gaining_a_pyramid(cli, detectors):
    converted = cli.json("export", "detector", "--precision", "fp16")["detector"]["model"]
    for model in "detector", converted:
        assert cli.json("eval", model, DRONE, "--last", 40)["f1"] >= RELEASED_F1 - 0.03
    assert b'"pyramid": false' in Path(converted).read_bytes()


def test_a_half_trained_detector_resumes(cli, detectors):
    resumed = cli("train-detector", DRONE, "--out", "half_detector", "--last", 40, "--resume", "--device", "cpu")
    assert "Resuming after round 1" in resumed.err
    assert Path("half_detector/detector.onnx").exists()
