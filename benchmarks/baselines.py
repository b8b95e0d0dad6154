"""The baselines that edgecaps is measured against, each written in the conventional way."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch
from torch import Tensor

from edgecaps.model.capsules import squash
from edgecaps_runtime.system.machine import usable_cores


def textbook_routing(primary: Tensor, weights: Tensor, iterations: int) -> Tensor:
    """Computes routing with five-dimensional broadcast products.

    The arguments are those of `edgecaps.model.capsules.route`.
    """
    votes = primary.transpose(1, 2)[:, None, :, None, :] @ weights.permute(0, 2, 1, 3)[None]
    logits = torch.zeros(1, int(weights.shape[0]), int(weights.shape[2]), 1, 1)
    for iteration in range(iterations):
        sums = (logits.softmax(dim=1) * votes).sum(dim=2, keepdim=True)
        if iteration < iterations - 1:
            logits = logits + (votes * squash(sums)).sum(dim=-1, keepdim=True)
    return sums.view(-1, int(weights.shape[0]), int(weights.shape[3]))


def frames_of(video: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video))
    while (frame := capture.read()[1]) is not None:
        yield frame


def decode_only(video: Path) -> int:
    return sum(1 for _ in frames_of(video))


def plain_loop(model: Path, video: Path, events: Path) -> None:
    """Runs the baseline loop: MOG2 at full size, then contours, then one inference for each region."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = json.loads(session.get_modelmeta().custom_metadata_map["edgecaps"])["classes"]
    channels, height, width = session.get_inputs()[0].shape[1:]
    subtractor, kernel = cv2.createBackgroundSubtractorMOG2(detectShadows=False), np.ones((3, 3), np.uint8)

    def classify(patch: np.ndarray) -> str:
        small = cv2.resize(patch, (width, height), interpolation=cv2.INTER_AREA)
        small = cv2.cvtColor(small, cv2.COLOR_BGR2RGB if channels == 3 else cv2.COLOR_BGR2GRAY)
        return names[session.run(["scores"], {"crops": cv2.dnn.blobFromImage(small, 1 / 255)})[0].argmax()]

    with events.open("w") as file:
        for index, frame in enumerate(frames_of(video)):
            moving = cv2.morphologyEx(subtractor.apply(frame), cv2.MORPH_OPEN, kernel)
            outlines, _ = cv2.findContours(moving, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            found = [
                {"box": [x, y, x + w, y + h], "label": classify(frame[y : y + h, x : x + w])}
                for x, y, w, h in map(cv2.boundingRect, outlines)
                if w * h >= 30
            ]
            file.write(json.dumps({"frame": index, "objects": found}) + "\n")
