from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgecaps
from edgecaps import UserError
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.tiles import tiles_of
from edgecaps_runtime.detectors.yolo.detector import YoloDetector
from edgecaps_runtime.detectors.yolo.layouts import identify
from edgecaps_runtime.inference import TensorSpec
from edgecaps_runtime.types import Size
from tests.helpers import SKY

SIDE, CELLS = 64, 8 * 8 + 4 * 4 + 2 * 2
NAMES = {"names": "{0: 'cat', 1: 'Red thing'}"}


class RedFinder:
    """A session that finds pure red, if given pixels as its family wants them, and answers in that one's form."""

    batch_sizes = (1,)

    def __init__(self, family, metadata=NAMES, smallest=1):
        self.inputs = {"images": TensorSpec(np.dtype(np.float32), (1, 3, SIDE, SIDE))}
        self.outputs, self.metadata, self._family, self._smallest = {"output": None}, metadata, family, smallest

    def run(self, feeds):
        planes = feeds["images"][0, ::-1] / 255 if "yolox" in self._family else feeds["images"][0]
        y, x = np.nonzero((np.abs(planes[0] - 1) < 0.3) & (planes[1:] < 0.3).all(axis=0))
        is_seen = len(x) >= self._smallest
        box = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1] if is_seen else [0, 0, 1, 1], float)
        centre, sides, score = (box[:2] + box[2:]) / 2, box[2:] - box[:2], 0.9 * is_seen
        rows = np.zeros((3 * CELLS if self._family == "v5" else CELLS, 7), np.float32)
        rows[-1, :2] = SIDE * (self._family == "decoded yolox")
        rows[:2] = [*centre, *sides, 1, 0, score]  # twice, for NMS
        if self._family == "yolox":
            rows[:2, :2], rows[:2, 2:4] = centre / 8 - [(0, 0), (1, 0)], np.log(sides / 8)
        forms = {"v8": np.delete(rows, 4, axis=1).T, "no nms": np.float32([[*box, score, 1]] + [[0] * 6] * 299)}
        return {"output": forms.get(self._family, rows)[None]}


def red_at(box, size=(128, 96)):
    image = np.full((*size[::-1], 3), 60, np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = 0, 0, 255
    return image


def found(session, image, classes=(), tile=None):
    return YoloDetector(session, "m.onnx", classes, 0.5, tile)(View(image)).boxes.round().tolist()


@pytest.mark.parametrize("family", ["v5", "v8", "no nms", "yolox", "decoded yolox"])
def test_each_family_gives_the_same_box(family):
    session, box = RedFinder(family, {} if "yolox" in family else NAMES), [40, 20, 60, 50]
    assert found(session, red_at(box)) == found(session, red_at(box), ["1"]) == [box]
    assert found(session, red_at(box), ["0"]) == []


def test_classes_go_by_name_in_any_case():
    assert len(found(RedFinder("v8"), red_at([40, 20, 60, 50]), ["cat", " red Thing"])) == 1
    with pytest.raises(UserError, match=r"no class dog, 2\. It has: cat, Red thing"):
        found(RedFinder("v8"), red_at([40, 20, 60, 50]), ["dog", "2"])


@pytest.mark.parametrize("box", [[100, 100, 104, 104], [60, 50, 68, 56], [200, 20, 320, 140]], ids=str)
def test_tiles_find_what_is_too_small_for_the_whole_frame_and_each_thing_once(box):
    session, image = RedFinder("v8", smallest=9), red_at(box, (640, 320))
    assert len(found(session, image)) == (box[0] == 200)
    assert found(session, image, tile=64) == [box]


@given(st.integers(1, 500), st.integers(1, 500), st.integers(32, 200), st.integers(0, 16))
def test_tiles_cover_the_frame_with_their_overlap(width, height, side, overlap):
    tiles = np.array(tiles_of(Size(width, height), Size(side, side), overlap))
    assert (*tiles[:, :2].min(axis=0), *tiles[:, 2:].max(axis=0)) == (0, 0, width, height)
    assert all((np.diff(np.unique(starts)) <= side - overlap).all() for starts in tiles.T[:2])


@pytest.mark.parametrize(
    ("session", "cause"),
    [
        (RedFinder("v8", {"task": "pose"}), "the task 'pose'"),
        (RedFinder("no nms", NAMES | {"description": "Ultralytics rtdetr-l"}), "RT-DETR"),
        (RedFinder("no nms", {}), r"gives output \(float32 \[1, 300, 6\]\)"),
    ],
)
def test_what_it_cannot_read_is_refused_by_name(session, cause):
    with pytest.raises(UserError, match=cause):
        found(session, red_at([0, 0, 9, 9]))


def test_metadata_decides_before_shapes():
    """At 320x192, a pyramid with strides of 16 and 32 has 300 cells, as many as an export without NMS has rows."""
    output, size = {"output": np.zeros((1, 300, 6), np.float32)}, Size(320, 192)
    for metadata in NAMES, {"names": "{0: 'cat'}"}:
        assert identify(output, size, metadata, "m.onnx").family == "YOLO without NMS"
    with pytest.raises(UserError, match=r"m\.onnx gives"):
        identify(output, size, {}, "m.onnx")


@pytest.mark.parametrize("tail", [[0.01, 17], [0.01, 0], [0.01, 0.3, 0.2]], ids=str)
def test_rows_of_corners_are_not_taken_for_yolox(tail):
    rows = np.float32([[x, x, x + 20, x + 20, *tail] for x in np.linspace(0, 400, 3549)])
    with pytest.raises(UserError, match=r"m\.onnx gives"):
        identify({"output": rows[None]}, Size(416, 416), {}, "m.onnx")


def test_wrong_flags_name_their_fix(cli, trained):
    run = "run", trained, "--source", SKY / "ir_drone_040.mp4"
    assert "--detector-model FILE.onnx" in cli.error(*run, "--detector", "yolo")
    assert "is for --detector yolo" in cli.error(*run, "--detector-class", "person")
    assert "train-detector" in cli.error(*run, "--detector", "learned")
    assert "not one float image" in cli.error(*run, "--detector", "yolo", "--detector-model", trained / "model.onnx")


def test_yolox_follows_people_from_a_moving_camera(real_data, trained):
    yolo = {"detector": "yolo", "detector_model": real_data / "yolox_nano.onnx", "detector_class": "person"}
    figures = edgecaps.evaluate(trained, real_data / "footage/street.mp4", backend="onnxruntime", **yolo)
    assert figures["f1"] >= 0.72
    assert figures["idf1"] >= 0.60


def test_with_no_model_it_counts_by_its_own_classes(cli, real_data):
    Path("c.toml").write_text("[[lines]]\nfrom = [0, 300]\nto = [640, 300]")
    yolo = "--detector", "yolo", "--detector-model", real_data / "yolox_nano.onnx", "--config", "c.toml"
    source = "--source", real_data / "road/train/morning.mp4", "--max-frames", 40, "--backend", "onnxruntime"
    counts = cli.json("run", *yolo, *source, "--mot", "t.txt", "--record", "r.mp4")["counts"]["line 1"]
    assert counts["in"].get("car", 0) + counts["out"].get("car", 0) >= 3
    assert Path("t.labels.txt").read_text().split()[:3] == ["person", "bicycle", "car"]


def test_a_model_of_any_size_gets_an_engine_at_the_size_that_it_was_trained_for(fake_gpu, cli, trained):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 17]>
        yolo (float[batch, 3, height, width] images) => (float[batch, 5, 21] output)
        <int64[3] shape = {-1, 5, 21}, int64[1] start = {0}, int64[1] end = {105}, int64[1] axis = {1}>
        {
            flat = Flatten (images)
            part = Slice (flat, start, end, axis)
            output = Reshape (part, shape)
        }""")
    onnx.helper.set_model_props(model, {"imgsz": "[32, 32]"})
    onnx.save(model, Path("yolo.onnx"))
    source = "--source", SKY / "ir_drone_040.mp4"
    outcome = cli(
        "run", trained, *source, *source, "--detector", "yolo", "--detector-model", "yolo.onnx", "--max-frames", 4
    )
    assert outcome.err.count("yolo.onnx runs on TensorRT") == 1
