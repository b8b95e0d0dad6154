import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import edgecaps
from edgecaps.data.tiles.load import load_tiles
from edgecaps.data.tiles.rejects import Rejects
from edgecaps.data.tiles.tile import TileSampler
from edgecaps.training.detector import patches, trainer
from edgecaps_runtime.imaging.boxes import centres, ious
from edgecaps_runtime.inference.onnx_runtime import OnnxRuntimeSession
from tests.helpers import SKY, read_events, save_digits, save_image
from tests.runtime.scenes import filmed

DRONE = SKY / "ir_drone_040.mp4"
GROUND = cv2.resize(np.random.default_rng(0).integers(60, 110, (6, 8, 3), np.uint8), (160, 120))
QUICK = {"steps": 300, "device": "cpu"}


def walkers(index):
    """Boxes with their colours: light ones in the upper lanes, and red ones in the lowest."""
    lanes = (10, 2, (230, 230, 230)), (45, -3, (200, 240, 240)), (85, 2.5, (0, 0, 255))
    return [((x, top, x + 6, top + 12), colour) for top, speed, colour in lanes for x in [int(index * speed % 150)]]


def scene_at(index, ground=GROUND):
    image = ground.copy()
    for (x1, y1, x2, y2), colour in walkers(index):
        image[y1:y2, x1:x2] = colour
    return image


def film_walkers(path):
    # With its macroblock tree on, x264 encodes the same frames differently from run to run.
    filmed([scene_at(index) for index in range(240)], "-crf 18 -mbtree 0", fps=15)
    rows = (f"{n + 1},-1,{x},{y},6,12,1,1,1\n" for n in range(240) for (x, y, _, _), _ in walkers(n))
    path.with_suffix(".gt.txt").write_text("".join(rows))
    path.with_name("labels.txt").write_text("walker")
    return Path("filmed.mp4").rename(path)


def use_small_batches(monkeypatch):
    """The walkers are all alike, so a few patches a step teach as much as many."""
    monkeypatch.setattr(patches, "BATCH", 6)
    monkeypatch.setattr(trainer, "BATCH_PIXELS", 6 * patches.SIDE**2)


def test_it_teaches_itself_and_a_folder_with_only_a_detector_runs(cli, learnt):
    folder, video = learnt
    assert cli.json("eval", folder, video, "--first", 180, "--report", "report.html")["f1"] > 0.9
    assert cv2.imread(str(folder / "detector.examples.png")).shape[1] > 1000
    summary = cli.json("run", folder, "--source", video, "--events", "e", "--record", "r.mp4", "--save-crops", "crops")
    assert (summary["frames"], summary["backend"]) == (240, "onnxruntime (CPU)")
    assert {found["label"] for event in read_events("e") for found in event["objects"]} == {None}
    assert "only a detector" in cli.error("eval", folder, "digits")
    assert "is a detector" in cli.error("predict", folder / "detector.onnx", save_image(Path("a.png")))


def test_on_a_cpu_a_large_frame_is_seen_in_windows_and_gives_the_same_objects(learnt, monkeypatch):
    ground = np.tile(np.vstack([GROUND, GROUND[::-1]]), (3, 8, 1))
    sizes, run = [], OnnxRuntimeSession.run
    monkeypatch.setattr(
        OnnxRuntimeSession, "run", lambda own, feeds: sizes.append(feeds["frame"].size) or run(own, feeds)
    )
    with edgecaps.Pipeline(learnt[0]) as pipeline:
        for index in range(5, 45):
            image = ground.copy()
            image[480:600, 640:800] = scene_at(index)
            result = pipeline.process(image, index / 15)
    wanted = centres(np.array([box for box, _ in walkers(44)]) + np.tile((640, 480), 2))
    found = centres(np.array(sorted((found.box for found in result.objects), key=lambda box: box[1])))
    np.testing.assert_allclose(found, wanted, atol=2)
    assert np.median(sizes) < 0.1 * ground.size


def test_objects_far_larger_than_any_example_are_found_whole(learnt):
    with edgecaps.Pipeline(learnt[0]) as pipeline:
        for index in range(5, 45):
            result = pipeline.process(cv2.resize(scene_at(index), None, fx=6, fy=6), index / 15)
    found = np.array([found.box for found in result.objects])
    assert ious(6 * np.array([box for box, _ in walkers(44)]), found).max(axis=1).min() > 0.5


@pytest.mark.full
def test_a_run_folder_uses_its_detector_unless_told_otherwise_and_exports_both(cli, learnt, run, few_queries):
    pytest.importorskip("tensorrt_rtx")
    shutil.copytree(learnt[0], run, dirs_exist_ok=True)
    watch = "--source", learnt[1], "--max-frames", 3
    assert "detector.onnx runs on" in cli("run", run, *watch).err
    assert "detector.onnx" not in cli("run", run, *watch, "--detector", "motion").err
    for precision in "fp32", "fp16", "int8":
        made = cli.json("export", run, "--precision", precision, "--trt")
        assert json.loads(Path(made["detector"]["engine"] + ".json").read_text())["builder"] == "TensorRT-RTX"
    first, *_, last = made["detector"]["gate"]
    assert last["f1"] >= first["f1"] - 0.01
    assert "detector.int8.onnx runs on" in cli("run", made["model"], *watch).err
    alone = shutil.copy(made["model"], "model.int8.onnx")
    assert "trained with a learnt detector" in cli("run", alone, *watch).err
    assert "learnt detector" not in cli("run", alone, *watch, "--detector", "motion").err
    (timed,) = cli.json("profile", run, "--batch", 1, "--seconds", 0, "--report", "report.html")["detectors"]
    assert (timed["size"], timed["latency_ms"]["min"] > 0) == ("1280x720", True)


def test_a_users_own_file_called_detector_is_not_taken_for_one(cli, run):
    shutil.copy(run / "model.onnx", run / "detector.onnx")
    assert "detector.onnx" not in cli("run", run, "--source", DRONE, "--max-frames", 3).err
    assert cli.json("export", run / "detector.onnx")["detector"] is None


def test_on_a_gpu_it_sees_whole_frames_as_bytes(any_gpu, cli, learnt):
    folder, video = learnt
    outcomes = [cli("eval", folder, video, "--last", 60, "--backend", b, "--json") for b in ("auto", "onnxruntime")]
    assert "detector.onnx runs on TensorRT" in outcomes[0].err
    assert "without CUDA graphs" not in outcomes[0].err
    assert json.loads(outcomes[0].out)["f1"] == pytest.approx(json.loads(outcomes[1].out)["f1"], abs=0.01)


def test_a_detector_that_fails_its_gate_is_not_written(cli, learnt, monkeypatch):
    from edgecaps.deploy import detector as export_detector

    scores = iter([0.9, 0.5])
    monkeypatch.setattr(export_detector, "_f1", lambda *_: next(scores))
    folder = Path(shutil.copytree(learnt[0], "copy"))
    assert "from 0.900 to 0.500" in cli.error("export", folder, "--precision", "fp16")
    assert not list(folder.glob("*fp16*"))


def test_a_stopped_training_resumes_to_the_same_detector(cli, monkeypatch):
    command = "train-detector", DRONE, "--last", 60, "--steps", 16, "--device", "cpu", "--out"
    cli(*command, "whole")

    def save_and_stop(path, groups, notes, save=trainer.save_tensors):
        save(path, groups, notes)
        if notes["rounds"] == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "save_tensors", save_and_stop)
        assert "--resume" in cli.error(*command, "broken")
    assert "unfinished" in cli.error(*command, "broken")
    assert "other data or flags" in cli.error(*command, "broken", "--resume", "--seed", 1)
    assert "Resuming after round 3" in cli(*command, "broken", "--resume").err
    assert Path("broken/detector.onnx").read_bytes() == Path("whole/detector.onnx").read_bytes()
    assert "--overwrite" in cli.error(*command, "whole")


def test_it_learns_from_stills_with_boxes_and_then_needs_no_motion(cli):
    for index in range(0, 120, 4):
        save_image(Path(f"set/images/{index}.png"), scene_at(index)[..., ::-1])
        rows = (f"0 {(x + 3) / 160} {(y + 6) / 120} {6 / 160} {12 / 120}\n" for (x, y, _, _), _ in walkers(index))
        Path("set/labels").mkdir(exist_ok=True)
        Path(f"set/labels/{index}.txt").write_text("".join(rows))
    assert cli.json("train-detector", "set", "--out", "run", "--steps", 120)["f1"] > 0.9
    with edgecaps.Pipeline("run") as pipeline:
        assert len([pipeline.process(scene_at(33), index / 15) for index in range(4)][-1].objects) == 3


def test_what_a_collect_folder_rejects_is_neither_an_example_nor_ignored(cli, learnt):
    cli("collect", "--source", learnt[1], "--out", "crops")
    error = cli.error("train-detector", learnt[1], "--out", "run", "--crops", "crops")
    assert "Move the unwanted into its folder _rejected" in error
    Path("crops/_rejected").mkdir()
    for track in list(Path("crops/_unsorted").iterdir()):
        if cv2.imread(str(next(track.iterdir())))[..., 0].max() < 150:
            track.rename(Path("crops/_rejected", track.name))
    rejects = Rejects(Path("crops"), ["_rejected"])
    tiles = [tile for tile in load_tiles(str(learnt[1]), rejects=rejects).training if tile.level == 0]
    assert 1 < np.mean([len(tile.boxes) for tile in tiles]) <= 2
    assert not any((tile.boxes[:, 3] > 80).any() or tile.ignored[80:].any() for tile in tiles)


def test_frames_between_sparse_labels_are_not_taken_for_empty(learnt):
    video = Path(shutil.copy(learnt[1], "sparse.mp4"))
    rows = learnt[1].with_suffix(".gt.txt").read_text().splitlines(keepends=True)
    video.with_suffix(".gt.txt").write_text("".join(row for row in rows if int(row.split(",")[0]) % 10 == 0))
    tiles = load_tiles(str(video))
    assert [len(tile.boxes) for tile in tiles.training + tiles.validation if tile.level == 0] == [3] * 24


def test_too_little_or_the_wrong_kind_of_data_is_named_and_leaves_nothing(cli):
    filmed([GROUND] * 40, "-crf 18")
    for data, cause in (
        ("filmed.mp4", "too little"),
        (save_digits("d.npz"), "edgecaps train"),
        ("typo", "does not exist"),
    ):
        assert cause in cli.error("train-detector", data, "--out", "run")
    assert not Path("run").exists()


def test_the_sample_of_tiles_is_bounded_even_and_weighted():
    image = GROUND[:30, :30]  # It is too small to have a second level.
    sampler = TileSampler(100 * image.nbytes, np.random.default_rng(0))
    for index in range(2000):
        sampler.offer([image], np.array([[9, 9, 20, 20]] * (index % 10 == 0)), (0, index))
    tiles = sampler.tiles()
    assert 98 <= len(tiles) <= 100
    assert np.mean([tile.origin[1] for tile in tiles]) == pytest.approx(1000, abs=200)
    assert sum(tile.weight for tile in tiles) == pytest.approx(2000, rel=0.3)
