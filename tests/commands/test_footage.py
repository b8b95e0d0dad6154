"""The commands on real video with truth."""

import json
import re
import shutil
import zipfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import cv2
import pytest

import edgecaps
from edgecaps.data.load import load_data
from edgecaps.data.splits import validation_mask
from tests.commands.test_train_detector import film_walkers
from tests.helpers import SKY, read_events

DRONE = SKY / "ir_drone_040.mp4"


def counts(figures):
    return [figures[key] for key in ("frames", "true_boxes", "missed", "false")]


def test_real_tiny_objects_are_found_and_the_report_shows_what_was_not(cli, trained):
    figures = cli.json("eval", trained, SKY, "--loose", "--threshold", 0, "--report", "report.html")
    recalls = {Path(clip["clip"]).stem: clip["recall"] for clip in figures["clips"]}
    assert min(recalls["ir_airplane_006"], recalls["ir_drone_040"]) > 0.85
    assert figures["precision"] > 0.95
    assert (figures["named_f1"], len(figures["clips"]), "idf1" in figures) == (0, 4, False)
    page = Path("report.html").read_text()
    assert all(text in page for text in ("Missed: the worst", "Misnamed: the worst", "data:image/jpeg", "drone as "))


def test_faint_birds_of_two_pixels_are_found_at_full_sensitivity(trained):
    assert edgecaps.evaluate(trained, SKY / "ir_bird_007.mp4", loose=True, sensitivity=1)["f1"] > 0.85


@pytest.mark.parametrize(
    ("scene", "f1", "idf1"), [("pets", 0.88, 0.6), ("highway", 0.85, 0), ("shaking", 0.83, 0), ("tree", 0.65, 0)]
)
def test_walkers_cars_a_shaking_camera_and_a_tree(trained, real_data, scene, f1, idf1):
    figures = edgecaps.evaluate(trained, real_data / f"footage/{scene}.mp4", threshold=0)
    assert figures["f1"] >= f1
    assert figures.get("idf1", 0) >= idf1


def test_first_last_and_the_detectors_flags(cli, trained):
    command = "eval", trained, DRONE, "--loose", "--first", 50, "--last", 80
    assert counts(cli.json(*command)) == [30, 30, 0, 0]
    assert counts(cli.json(*command, "--detector", "fixed", "--box", "0,200,9,209")) == [30, 30, 30, 30]
    assert "F1 1.000" in cli(*command).out


@pytest.mark.parametrize("layout", ["motchallenge", "cvat", "cvat with images", "video in the export", "splits"])
def test_each_layout_scores_as_a_video_with_its_truth_does(cli, trained, layout):
    Path("d/seq/gt").mkdir(parents=True)
    shutil.copy(DRONE.with_suffix(".gt.txt"), "d/seq/gt/gt.txt")
    shutil.copy(SKY / "labels.txt", "d/seq/gt")
    if layout in ("motchallenge", "cvat with images"):
        Path("d/seq/img1").mkdir()
        Path("d/seq/seqinfo.ini").write_text("[Sequence]\r\nframeRate=30\r\n")
        video = cv2.VideoCapture(str(DRONE))
        for number in range(1, 71):
            cv2.imwrite(f"d/seq/img1/{number:06}.png", video.read()[1])
    elif layout == "cvat":
        shutil.copy(DRONE, "task.mp4")
    else:
        shutil.copy(DRONE, "d/seq")
    shutil.make_archive("task", "zip", "d/seq")
    shutil.copytree("d", "split/test")
    data = {"cvat": "task.mp4", "cvat with images": "task.zip", "splits": "split"}.get(layout, "d")
    figures, expected = (cli.json("eval", trained, given, "--loose", "--last", 70) for given in (data, DRONE))
    assert (counts(figures), figures["classes"]) == (counts(expected), expected["classes"])


@pytest.mark.parametrize("name", ["yard.gt.txt", "yard.zip"])
def test_the_tracks_that_run_writes_are_truth_that_it_meets(cli, trained, film, name):
    shutil.copy(film.path, "yard.mp4")
    cli("run", trained, "--source", "yard.mp4", "--mot", name, "--events", "e", "--threshold", 0)
    figures = cli.json("eval", trained, "yard.mp4", "--threshold", 0)
    assert (figures["f1"], figures["idf1"], figures["switches"], figures["objects"]) == (1, 1, 0, len(film.actors))
    assert figures["label_accuracy"] > 0.8
    if name.endswith(".zip"):
        event = next(event for event in read_events("e") if event["objects"])
        (x1, y1, x2, y2), archive = event["objects"][0]["box"], zipfile.ZipFile(name)
        assert archive.read("gt/gt.txt").decode().startswith(f"{event['frame'] + 1},1,{x1},{y1},{x2 - x1},{y2 - y1},1,")
        assert archive.read("gt/labels.txt").decode().split() == list("0123456789")
    else:
        assert "corrected" in cli.error("run", trained, "--source", "yard.mp4", "--mot", name)


def test_train_and_calibrate_take_footage(cli):
    trained = cli.json("train", SKY, "--epochs", 2, "--last", 100, "--background", "sky", "--out", "run")
    assert json.loads(Path("run/run.json").read_text())["classes"] == ["airplane", "bird", "drone", "helicopter", "sky"]
    trt = ["--trt"] * bool(find_spec("tensorrt_rtx"))
    assert cli.json("export", "run", "--precision", "fp16", *trt)["gate"][-1]["agreement"] > 0.95
    assert not json.loads(Path("run/run.json").read_text())["settings"]["flip"]  # A class may be a direction.
    assert trained["val_count"] >= 50
    assert edgecaps.Recognizer("run").info.framing.aspect == 1
    assert cli.json("calibrate", "run", SKY, "--out", "set.npz", "--last", 10)["count"] == 50  # one clip has two birds


@pytest.mark.parametrize("clips", [1, 3])
def test_each_clip_or_else_each_track_stays_on_one_side_of_the_split(clips):
    rows = [f"{frame},{track},{20 * track},9,9,9,1,{track % 2 + 1},1" for frame in range(1, 9) for track in range(6)]
    Path("labels.txt").write_text("a\nb")
    for number in range(clips):
        shutil.copy(DRONE, f"{number}.mp4")
        Path(f"{number}.gt.txt").write_text("\n".join(rows))
    samples = load_data(".", "train").samples
    held = {sample.group for sample, is_held in zip(samples, validation_mask(samples), strict=True) if is_held}
    assert held == ({"2.mp4"} if clips == 3 else {"0.mp4 track 4", "0.mp4 track 5"})


def test_without_ids_validation_is_a_tenth_of_the_objects():
    """In each of three clips, 20 objects pass one after another, in two lanes."""
    rows = [
        f"{4 * (number // 2) + step + 1},-1,{10 + 8 * step},{30 + 60 * (number % 2)},12,12,1,{number % 2 + 1},1"
        for number in range(20)
        for step in range(12)
    ]
    Path("labels.txt").write_text("a\nb")
    for number in range(3):
        shutil.copy(DRONE, f"{number}.mp4")
        Path(f"{number}.gt.txt").write_text("\n".join(rows))
    samples = load_data(".", "train").samples
    assert list(Counter(sample.group for sample in samples).values()) == [12] * 60
    assert validation_mask(samples).mean() == pytest.approx(0.1)


def test_what_is_wrong_with_footage_is_named(cli, trained):
    shutil.copy(DRONE, "a.mp4")
    assert "a.gt.txt" in cli.error("eval", trained, "a.mp4")
    Path("a.gt.txt").write_text("400,1,0,0,5,5,1,1,1")
    for command in ["eval", trained], ["train"]:
        assert "goes on to frame 400" in cli.error(*command, "a.mp4")
    Path("b.gt.txt").touch()
    assert "no video beside it" in cli.error("eval", trained, ".")
    assert "--deform does not apply" in cli.error("eval", trained, DRONE, "--deform")
    assert "--loose does not apply" in cli.error("eval", trained, "digits", "--loose")
    assert "ends before" in cli.error("eval", trained, DRONE, "--first", 999)
    assert "--last" in cli.error("train", "digits", "--last", 5)
    assert "--background" in cli.error("train", DRONE)


def test_with_a_config_each_lines_count_is_held_to_the_true_one(cli, trained):
    """The truth has a fourth walker that the video lacks."""
    video = film_walkers(Path("yard.mp4"))
    Path("c.toml").write_text('threshold = 1\n[[lines]]\nname = "gate"\nfrom = [80, 0]\nto = [80, 120]')
    assert "no ids" in cli("eval", trained, video, "--config", "c.toml").err
    lanes = list(enumerate([(10, 2), (45, -3), (85, 2.5)]))
    rows = [(n, 50 + 10 * lane + int(n * v // 150), int(n * v % 150), y) for n in range(240) for lane, (y, v) in lanes]
    rows += [(n, 1, 3 * n, 105) for n in range(50)]
    Path("yard.gt.txt").write_text("".join(f"{n + 1},{one},{x},{y},6,12,1,1,1\n" for n, one, x, y in rows))
    inwards, outwards = cli.json("eval", trained, video, "--config", "c.toml")["lines"]
    assert (inwards["counted"], inwards["true"], outwards["counted"], outwards["true"]) == (7, 8, 5, 5)
    assert outwards["classes"] == [
        {"label": "unknown", "counted": 5, "true": 0},
        {"label": "walker", "counted": 0, "true": 5},
    ]
    printed = cli("eval", trained, video, "--config", "c.toml", "--first", 120, "--report", "r.html").out
    assert re.search(r"gate +out +all +3 +3", printed)
    assert "<td>gate<td>out<td>3<td>3" in Path("r.html").read_text()


def test_a_clip_whose_boxes_begin_after_last_does_not_stop_the_others():
    for name, frame in ("early", 1), ("late", 50):
        shutil.copy(DRONE, f"{name}.mp4")
        Path(f"{name}.gt.txt").write_text(f"{frame},1,10,10,20,20,1,1,1")
    assert [sample.name for sample in load_data(".", "train", last=5).samples] == ["early.mp4 frame 0"]
