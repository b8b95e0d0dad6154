import json
from pathlib import Path

import numpy as np
import pytest

import edgecaps
from edgecaps_export.graphs import probe_crops
from tests.helpers import read_events

RELEASE = "d0a0f96"


def released(name):
    return json.loads(Path(f"{name}.json").read_text())


def holds(now, then):
    """Fields may have been added."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == pytest.approx(then, abs=1e-9)


@pytest.mark.parametrize("name", ["routing", "arcface", "linear", "directcapsnet", "capsnet"])
def test_a_run_folder_evaluates_exports_and_runs(cli, name):
    before = edgecaps.Recognizer(name, "onnxruntime")
    figures = cli.json("eval", name, released(name)["data"], "--backend", "onnxruntime")
    assert holds(figures, released(name))
    after = edgecaps.Recognizer(cli.json("export", name, "--out", "traced.onnx")["model"], "onnxruntime")
    crops = probe_crops(before.shape)
    assert after.info == before.info
    np.testing.assert_allclose(after.scores(crops), before.scores(crops), atol=1e-5)
    assert cli.json("export", name, "--precision", "fp16", "--max-drop", 100)["held_out"] >= 10
    assert "already finished" in cli("train", "--resume", "--out", name).err
    assert cli.json("run", name, "--source", "film.mp4", "--max-frames", 60)["tracks"] > 0


def test_its_report_shows_the_training(cli):
    cli("eval", "routing", "grey.npz", "--report", "report.html")
    assert all(part in Path("report.html").read_text() for part in ("Learning curves", "PCA", "reconstructions"))


def test_a_half_trained_run_resumes_to_the_weights_of_an_unbroken_one(cli):
    assert "Resuming after epoch 1" in cli("train", "--resume", "--out", "half", "--epochs", 3, "--device", "cpu").err
    assert Path("half/weights.safetensors").read_bytes() == Path("routing/weights.safetensors").read_bytes()
    assert cli.json("export", "half")["gate"][0]["passed"]


def test_it_also_resumes_on_an_npz_with_groups_which_the_release_did_not_read(cli):
    data = json.loads(Path("half/run.json").read_text())["data"]
    arrays = dict(np.load(data))
    np.savez("grouped.npz", **arrays, groups=np.arange(len(arrays["labels"])) % 7)
    cli("train", "grouped.npz", "--resume", "--out", "half", "--device", "cpu")
    assert Path("half/weights.safetensors").read_bytes() == Path("routing/weights.safetensors").read_bytes()


def test_an_int8_model_scores_as_it_did_and_an_arcface_one_enrolls(cli):
    figures = cli.json("eval", "routing/model.int8.onnx", "grey.npz", "--backend", "onnxruntime")
    # Integer convolutions round otherwise than that release's float ones did, which can turn an image on the border.
    now, then = ([round(one["top1"] * one["count"]) for one in own["classes"]] for own in (figures, released("int8")))
    assert np.abs(np.subtract(now, then)).sum() <= 2
    assert edgecaps.enroll("arcface", "grey.npz", name="new", out="enrolled.onnx")[-1] == "new"


def test_a_calibration_set_calibrates(cli):
    flags = "--precision", "int8", "--calibration", "set.npz", "--max-drop", 100
    assert cli.json("export", "routing", *flags)["gate"][-1]["agreement"] > 0.8
    assert cli.json("eval", "routing", "set.npz")["count"] == 120


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_config_gives_the_events_that_it_gave(cli, encoding):
    cli("run", "--config", f"{encoding}.toml")
    for now, then in zip(read_events("events.jsonl"), read_events("released.jsonl"), strict=True):
        assert all(now[key] == then[key] for key in ("frame", "time", "source"))
        for found, was in zip(now["objects"], then["objects"], strict=True):
            rounded = was | {"score": pytest.approx(was["score"], abs=0.005)}  # The model is INT8.
            assert {key: found[key] for key in was} == rounded
    assert now["readings"] == then["readings"] == {"compteur é": "0"}


def test_a_training_config(cli):
    with edgecaps.Recognizer(json.loads(cli("train", "--config", "train.toml").out)["model"]) as recognizer:
        assert (recognizer.info.head, recognizer.shape[1:]) == ("linear", (10, 10))


def test_collected_crops_are_added_to_and_trained_on(cli):
    added = cli.json("collect", "--source", "film.mp4", "--out", "crops", "--margin", 1.3)["crops"]
    for number, track in enumerate(sorted(Path("crops/_unsorted").iterdir())):
        Path("crops", "ab"[number % 2]).mkdir(exist_ok=True)
        track.rename(Path("crops", "ab"[number % 2], track.name))
    cli("train", "crops", "--epochs", 1, "--out", "run")
    assert edgecaps.Recognizer("run").info.framing.margin == 1.3
    assert cli.json("eval", "run", "crops")["count"] == released("crops")["crops"] + added
