from pathlib import Path

import pytest

import edgecaps
from edgecaps.run_folder.folder import RunFolder
from edgecaps.training.checkpoint import load_tensors
from tests.helpers import EDGECAPS, SKY, running, save_digits, wait_for


def weights(folder):
    return Path(folder, "weights.safetensors").read_bytes()


def test_a_seed_repeats_a_run():
    data = save_digits("data.npz")
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        edgecaps.train(data, out=name, epochs=2, seed=seed, device="cpu")
    assert weights("a") == weights("b") != weights("c")


@pytest.mark.full
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(cli):
    command = [
        "train",
        save_digits("data.npz", step=12),
        "--preset",
        "nano",
        "--epochs",
        "8",
        "--device",
        "cpu",
        "--out",
    ]
    cli(*command, "whole")
    broken = RunFolder(Path("broken"))
    with running(*EDGECAPS, *command, "broken"):
        wait_for(broken.checkpoint.exists, 90)
    assert 0 < len(load_tensors(broken.checkpoint)[1]["history"]) < 8
    cli("train", "--resume", "--device", "cpu", "--out", "broken")
    assert weights("broken") == weights("whole")
    assert not broken.checkpoint.exists()


def test_resuming_refuses_other_settings_and_other_data(cli):
    cli("train", save_digits("data.npz"), "--epochs", 1, "--out", "runs/a")
    assert "already finished" in cli("train", "--resume", "--out", "runs/a").err
    Path("runs/a/model.onnx").unlink()
    assert "--resume" in cli.error("eval", "runs/a", "digits")
    assert "--epochs 1" in cli.error("train", "--resume", "--epochs", 2)
    save_digits("data.npz", step=21)
    assert "has changed" in cli.error("train", "--resume")


def test_overwriting_a_detector_does_not_read_its_old_checkpoint(cli):
    run = RunFolder(Path("run"))
    run.path.mkdir()
    run.detector_checkpoint.write_text("damaged")
    cli("train-detector", SKY / "ir_drone_040.mp4", "--last", 20, "--steps", 1, "--out", run.path, "--overwrite")
    assert run.detector.exists()
