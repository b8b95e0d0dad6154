"""No output destroys what was there, and a kill loses next to nothing."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import edgecaps
from edgecaps.data.formats.mot import read_names, read_truth
from tests.helpers import EDGECAPS, read_events, running, save_digits, save_image, wait_for
from tests.runtime.sinks.test_sinks import many_frames


def contents():
    return {str(file): file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize("mot", ["t.zip", "t.txt"])
def test_old_outputs_are_renamed_with_their_time_unless_they_are_to_be_overwritten(cli, trained, film, mot):
    command = "run", trained, "--source", film.path, "--events", "e.jsonl", "--tracks", "t.csv", "--record", "r.mp4"
    cli(*command, "--mot", mot, "--max-frames", 20)
    old = contents()
    said = cli(*command, "--mot", mot, "--max-frames", 5).err
    kept = {name: content for name, content in contents().items() if name not in old}
    assert sorted(kept.values()) == sorted(old.values())
    assert all(name in said for name in kept if "labels" not in name)
    cli(*command, "--mot", mot, "--max-frames", 7, "--overwrite")
    assert (len(read_events("e.jsonl")), contents().keys()) == (7, old.keys() | kept.keys())


@pytest.mark.parametrize(
    "flags",
    [
        "--mot yard.zip",
        "--mot yard.gt.txt",  # It would be read in place of yard.zip.
        "--mot pets.txt",
        "--events pets.gt.txt",
        "--record pets.mp4",
        "--record yard.mp4",
        "--events y.toml",
        "--events link",
        "--tracks run/weights.safetensors",
        "--events a --tracks a",
    ],
)
def test_an_output_that_would_spoil_an_input_or_truth_is_refused(cli, run, film, flags):
    for name in "yard.mp4", "pets.mp4":
        shutil.copy(film.path, name)
    for name in "yard.zip", "pets.gt.txt", "pets.labels.txt", "y.toml":
        Path(name).write_text("# by someone")
    Path("link").hardlink_to("y.toml")
    before = contents()
    command = "run", run, "--source", "yard.mp4", "--config", "y.toml", "--overwrite"
    assert "Choose another name" in cli.error(*command, *flags.split())
    assert contents() == before


def test_other_commands_destroy_no_data_and_no_model(cli, trained, run):
    save_digits("data.npz")
    Path("yolo.onnx").write_bytes(b"a stranger's")
    before = contents()
    cli.error("eval", trained, "data.npz", "--report", "data.npz")
    cli.error("calibrate", trained, "digits", "--out", "data.npz")
    cli.error("export", trained / "model.onnx", "--out", "yolo.onnx")
    cli.error("export", trained / "model.onnx", "--precision", "fp16", "--out", run / "model.onnx")
    assert contents() == before


def test_enrolling_again_from_the_first_model_keeps_those_enrolled_before(arcface):
    for name in "89":
        edgecaps.enroll(arcface, save_digits("d.npz", keep=name), out="people.onnx")
    assert sorted(edgecaps.Recognizer(file).classes[-1] for file in Path().glob("people*.onnx")) == ["8", "9"]


def test_after_a_kill_the_tracks_and_the_crops_are_there(trained):
    flags = "--detector", "fixed", "--box", "0,0,20,20", "--mot", "t.zip", "--save-crops", "crops", "--serve", 0
    with running(*EDGECAPS, "run", trained, "--source", many_frames(), *flags):
        wait_for(lambda: list(Path("crops").rglob("[0-9]*.png")) and Path("t.partial.txt").exists())
        wait_for(lambda: Path("t.partial.txt").stat().st_size > 500)
    assert 10 < len(read_truth(Path("t.partial.txt"), read_names(Path("t.partial.labels.txt"))).frames) < 5000


def test_each_track_of_a_mot_file_has_one_class(cli, trained, film):
    cli("run", trained, "--source", film.path, "--mot", "t.zip")
    rows = np.loadtxt(zipfile.Path("t.zip", "gt/gt.txt").read_text().splitlines(), delimiter=",")
    assert len(np.unique(rows[:, [1, 7]], axis=0)) == len(film.actors)
    assert list(contents()) == ["t.zip"]


def test_predict_gives_what_it_can_read_and_then_fails(cli, trained):
    save_image(Path("a.png"))
    Path("b.png").write_text("damaged")
    outcome = cli.attempt("predict", trained, "a.png", "b.png")
    assert (outcome.code, "a.png" in outcome.out) == (1, True)
