"""The graph that a GPU runs gives the boxes that the stored detector gives, for less traffic."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import onnx.parser
import pytest

from edgecaps.inference.session import open_session
from edgecaps.live.detectors import build_detector
from edgecaps.live.models import Models
from edgecaps.options.cameras import CameraTable
from edgecaps_export.builder import BuildOptions, build_engine
from edgecaps_export.detector import frame_ranges
from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.learned import whole_frames
from edgecaps_runtime.detectors.learned.detector import LearnedDetector
from edgecaps_runtime.detectors.learned.model import MAPS, PEAKS, DetectorInfo, feeds_of
from edgecaps_runtime.detectors.learned.peaks import decode, decode_peaks
from edgecaps_runtime.detectors.learned.pyramid import pyramid_of
from edgecaps_runtime.detectors.tiles import smallest_tiles
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.boxes import areas, ious
from edgecaps_runtime.types import Size
from tests.commands.test_train_detector import scene_at
from tests.standins import tensorrt


def detector_of(path, **options):
    return LearnedDetector(open_session(path, "onnxruntime", **options), path)


@pytest.mark.parametrize("size", [Size(160, 120), Size(333, 251), Size(641, 482), Size(33, 35)])
def test_its_peaks_are_those_of_the_stored_graph_on_each_level(learnt, size):
    stored, migrated = (open_session(learnt[0] / "detector.onnx", "onnxruntime", as_on_gpu=on) for on in (False, True))
    levels = list(zip(*(pyramid_of(cv2.resize(scene_at(index), size)) for index in (44, 0, 42)), strict=True))
    found = decode_peaks(migrated.run(feeds_of(levels[0]))[PEAKS], size, len(levels), 0.1)
    overlaps = []
    for level, own in zip(levels, found, strict=True):
        expected = decode(stored.run(feeds_of(level))[MAPS][0], 0.15)
        overlaps += ious(expected.boxes, own.boxes).max(axis=1, initial=0).tolist()
    # The graph halves without rounding, which can move a peak to the next cell.
    assert np.mean(np.greater(overlaps, 0.6)) > 0.8
    assert np.median(overlaps) > 0.99


@pytest.mark.parametrize("zoom", [1, 4])
def test_a_frame_in_tiles_gives_its_small_and_large_objects(learnt, monkeypatch, zoom):
    def sure_boxes():
        pictures = [
            np.tile(cv2.resize(scene_at(n), None, fx=zoom, fy=zoom), (4 // zoom, 4 // zoom, 1)) for n in (9, 44)
        ]
        (model := BackgroundModel(pictures[0], 0)).observe(pictures[1], 0.1)
        found = detector_of(learnt[0] / "detector.onnx", as_on_gpu=True)(View(pictures[1], background_model=model))
        return found.boxes[found.scores > 0.85 * found.scores.max()], found.boxes

    whole, _ = sure_boxes()
    monkeypatch.setattr(whole_frames, "MAX_INPUT", Size(368, 288))
    assert (whole[:, 3] - whole[:, 1]).max() > 9 * zoom
    assert np.mean(ious(whole, sure_boxes()[1]).max(axis=1) > 0.6) > 0.9


def test_a_picture_too_small_to_halve_is_padded(learnt):
    found = detector_of(learnt[0] / "detector.onnx", as_on_gpu=True).in_photo(scene_at(4)[:24, :20].copy())
    assert ious(np.array([[8, 10, 14, 22]]), found.boxes).max() > 0.3


def test_each_frame_goes_up_once_and_few_bytes_come_down(fake_gpu, learnt):
    path, first = learnt[0] / "detector.onnx", scene_at(0)
    session = open_session(path, "tensorrt", before_build=lambda model: frame_ranges(model, path))
    on_gpu, on_cpu, model = LearnedDetector(session, path), detector_of(path), BackgroundModel(first, 0)
    for index in range(1, 130):
        if index == 100:
            before, buffers = fake_gpu.calls["bytes up"], len(fake_gpu.memory)
        model.observe(image := scene_at(index), index / 10)
        found, expected = (detect(View(image, background_model=model)) for detect in (on_gpu, on_cpu))
        model.learn()
    assert 1 <= (fake_gpu.calls["bytes up"] - before) / (30 * first.nbytes) <= 1.1
    assert session.traffic.bytes_down / 129 < 50_000
    assert (len(fake_gpu.memory), fake_gpu.calls["context with its own memory"]) == (buffers, 0)
    assert ious(expected.boxes[~expected.is_weak], found.boxes).max(axis=1).min() > 0.9
    session.close()


def test_profile_gives_the_bytes_and_the_hosts_time_as_on_a_gpu(cli, learnt, few_queries):
    command = "profile", learnt[0], "--source", learnt[1], "--max-frames", 40, "--seconds", 0
    assert cli.json(*command)["loops"][0]["bytes_down"] < 48_000
    (loop,) = cli.json(*command, "--every-frame")["loops"]
    assert loop["bytes_down"] == 48_000
    assert 160 * 120 * 3 <= loop["bytes_up"] < 2 * 160 * 120 * 3
    assert min(loop["host_ms"], loop["network_ms"]) > 0


def test_the_tiles_of_4k_hold_few_more_pixels_than_it_has():
    assert areas(np.array(smallest_tiles(Size(3840, 2160), Size(1920, 1088), 96))).sum() < 1.15 * 3840 * 2160


RANKING = """
<ir_version: 8, opset_import: ["" : 17]>
ranking (float[1, 50, 6] rows) => (float[1, 50, 6] best) <int64[1] count = {50}, int64 score = {4}, float step = {0.2}>
{
    steps = Div (rows, step)
    rounded = Floor (steps)
    tied = Gather <axis = 2> (rounded, score)
    scores, order = TopK (tied, count)
    picked = Gather <axis = 1> (rounded, order)
    first = Constant <value = int64[1] {0}> ()
    best = Squeeze (picked, first)
}
"""


@pytest.mark.parametrize("score_error", [0, 0.5])
def test_an_engine_that_orders_ties_otherwise_is_kept_unless_its_scores_differ(fake_gpu, monkeypatch, score_error):
    def with_ties_reversed(graph, content, make=tensorrt._Graph.__init__):
        make(graph, content)
        graph.run = lambda names, feeds, run=graph.run: run(names, {"rows": feeds["rows"][:, ::-1].copy()})

    monkeypatch.setattr(tensorrt._Graph, "__init__", with_ties_reversed)
    onnx.save(onnx.parser.parse_model(RANKING), "m.onnx")
    fake_gpu.score_error = score_error
    if score_error:
        with pytest.raises(UserError, match="discarded"):
            build_engine(Path("m.onnx"), Path("m.engine"), BuildOptions())
    else:
        build_engine(Path("m.onnx"), Path("m.engine"), BuildOptions())
    assert Path("m.engine").exists() == (not score_error)


def test_tensorrt_runs_an_fp32_detector_in_fp16_without_being_asked(fake_gpu, learnt):
    with Models.of(learnt[0], "tensorrt") as models:
        build_detector(CameraTable(source=""), models)
        assert DetectorInfo.of(models.sessions[0].metadata, "the engine").precision == "fp16"
