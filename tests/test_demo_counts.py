"""A guard on counts that needs only the demo's clip. Its tally comes from people's boxes, linked into tracks."""

from pathlib import Path

import numpy as np
import pytest

import edgecaps
from edgecaps.commands.demo import COUNTING, LINES
from edgecaps.model.detector import DetectorNetwork
from edgecaps.training.checkpoint import load_tensors
from edgecaps.training.detector.trainer import STARTING_WEIGHTS
from edgecaps_export.trace import trace_detector
from edgecaps_runtime.detectors.learned.model import DetectorInfo


@pytest.mark.parametrize(("detector", "f1"), [("learned", 0.95), ("motion", 0.78)])
def test_real_traffic_is_counted(detector, f1):
    network = DetectorNetwork(motion=True).eval()
    network.load_state_dict(load_tensors(STARTING_WEIGHTS)[0]["weights"])
    model = trace_detector(network, DetectorInfo(threshold=0.45), [np.zeros((64, 64, 3), np.uint8)] * 3)
    Path("detector.onnx").write_bytes(model.SerializeToString())
    crossings = edgecaps.evaluate("detector.onnx", COUNTING, config=LINES, detector=detector)["crossings"]
    assert crossings["true"] == 42
    assert crossings["f1"] >= f1, crossings["errors"]
