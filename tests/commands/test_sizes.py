"""One model for a range of sizes, and one for several frames."""

import json
from pathlib import Path

import numpy as np
import pytest

import edgecaps
from edgecaps.data.load import load_data
from edgecaps_runtime.imaging.frame_buffer import FrameBuffer
from edgecaps_runtime.inference.metadata import object_sizes
from edgecaps_runtime.types import Size
from tests.helpers import digit_images, read_events, save_digits
from tests.runtime.scenes import filmed, picture


@pytest.fixture(scope="module")
def ranged(made_once):
    options = {"vlr": "5-16", "preset": "nano", "head": "arcface", "epochs": 4, "device": "cpu"}

    def train(folder):
        edgecaps.train(save_digits(folder / "data.npz", step=3, keep="01234567"), out=folder / "run", **options)

    return edgecaps.train(out=made_once("ranged", train) / "run", resume=True)  # This only opens the finished run.


def detail(crops):
    return np.abs(np.diff(crops.astype(float), 2, axis=2)).mean(axis=(1, 2, 3))


def test_it_takes_the_largest_size_and_does_better_the_more_pixels_it_gets(cli, ranged):
    assert edgecaps.Recognizer(ranged.model).shape == (1, 16, 16)
    assert [row["side"] for row in ranged.outcome["val_sizes"]] == [5, 11, 16]
    top1 = [cli.json("eval", ranged.model, "digits", "--size", size)["top1"] for size in (3, 5, 16)]
    assert top1[0] + 0.1 < top1[1] < top1[2] > 0.9


def test_calibration_sets_span_the_sizes_and_are_not_shrunk_again(cli, ranged):
    cli("calibrate", ranged.model, "digits", "--out", "set.npz")
    for path in "set.npz", ranged.folder / "calibration.npz":
        low, high = np.percentile(detail(np.load(path)["images"]), [10, 90])
        assert high > 3 * low
    flags = "--precision", "int8", "--calibration", "set.npz", "--out", "int8.onnx", "--max-drop", 3
    assert (
        cli.json("export", ranged.model, *flags)["gate"][0]["top1"]
        == edgecaps.evaluate(ranged.model, ranged.folder / "heldout.npz")["top1"]
    )
    assert edgecaps.Recognizer("int8.onnx").info.smallest_side == 5


def test_a_class_is_enrolled_at_all_sizes(ranged):
    edgecaps.enroll(ranged.model, save_digits("8.npz", keep="8"), out="more.onnx")
    assert edgecaps.evaluate("more.onnx", save_digits("8s.npz", "test", 1, "8"), size=7)["top1"] > 0.4


def test_the_sizes_keep_the_objects_shape():
    assert object_sizes(8, Size(16, 16), 0.625)[::4] == [(5, 8), (8, 12), (10, 16)]
    assert object_sizes(None, Size(8, 8), 0.625) == [(8, 8)]


@pytest.mark.parametrize(("side", "said"), [(2, "trained for 5 or more"), (9, None), (40, "takes only 16")])
def test_run_says_once_when_objects_are_of_another_size(cli, ranged, film, side, said):
    boxes = [word for left in range(0, 400, 10) for word in ("--box", f"{left},0,{left + side},{side}")]
    err = cli("run", ranged.model, "--source", film.path, "--detector", "fixed", *boxes, "--json").err
    assert err.count("--vlr") == err.count(said or "--vlr") == bool(said)


def test_frames_are_a_fifteenth_of_a_second_apart_at_any_rate():
    for fps, expected in (30, [29, 27, 25, 23]), (15, [29, 28, 27, 26]), (1, [29] * 4), (120, [29, 21, 13, 5]):
        history = FrameBuffer(4)
        for index in range(30):
            history.add(np.array([index]), index / fps)
        assert np.ravel(history.latest()) == pytest.approx(expected, abs=fps // 60)


def test_footage_trains_on_several_frames_which_tell_what_one_cannot(cli):
    """Two squares that look the same: one goes slowly and the other fast."""
    places = [[(20 + n, 40), (20 + (4 * n) % 280, 150)] for n in range(210)]
    filmed([picture()] * 10 + [picture(*[(x, y, x + 12, y + 12) for x, y in own]) for own in places], "-crf 18")
    rows = [
        f"{n + 11},-1,{x},{y},12,12,1,{kind},1" for n, own in enumerate(places) for kind, (x, y) in enumerate(own, 1)
    ]
    Path("filmed.gt.txt").write_text("\n".join(rows))
    Path("labels.txt").write_text("slow\nfast")
    assert "12x12 in 4 frames" in cli("train", "filmed.mp4", "--out", "run", "--epochs", 6, "--preset", "nano").err
    model = cli.json("export", "run", "--precision", "int8", "--max-drop", 10)["model"]
    assert cli.json("eval", model, "filmed.mp4", "--threshold", 0)["label_accuracy"] > 0.9
    recognizer = edgecaps.Recognizer(model)
    assert (recognizer.shape, recognizer.info.frames) == ((3, 48, 12), 4)
    assert len(recognizer.predict([picture()[:9, :9], picture()[:30, :20]])) == 2  # a photo is a thing at rest
    cli("run", model, "--source", "filmed.mp4", "--max-frames", 40, "--record", "r.mp4", "--events", "e")
    assert len(read_events("e")[-1]["objects"]) == 2
    assert "--frames is for video" in cli.error("train", "digits", "--frames", 4)


def test_an_npzs_groups_stay_together_widen_the_interval_and_are_counted(cli):
    images, labels = digit_images(step=4)
    groups = np.where(labels == "3", np.arange(250) % 3, np.arange(250) % 10)
    np.savez("data.npz", images=images, labels=labels, groups=groups)
    outcome = cli("train", "data.npz", "--epochs", 3, "--preset", "nano", "--out", "run")
    figures = json.loads(Path("run/run.json").read_text())["outcome"]
    assert figures["val_groups"] < 5 < figures["val_count"]
    assert figures["val_top1_interval"][0] < 0.55
    assert all(text in outcome.out for text in ("groups", "95% interval", "Validation top-1"))
    assert "handful of separate images, tracks or clips: 3 (" in outcome.err
    assert cli.json("eval", "run", "data.npz")["groups"] == 10
    assert {sample.group for sample in load_data("data.npz", "train").samples} == set("0123456789")


def test_a_class_that_fails_is_named(cli):
    images, labels = digit_images(step=2)
    np.savez("val.npz", images=images, labels=np.where(labels == "1", "0", np.where(labels == "0", "1", labels)))
    err = cli("train", save_digits("data.npz", step=8), "--val", "val.npz", "--epochs", 4, "--preset", "nano").err
    assert "mostly fail in validation: 0 (" in err
