"""The baseline for counting: YOLOX-Nano, ByteTrack and supervision's line counter. Needs `pip install '.[benchmarks]'`.

The settings are the libraries' own, except that a box's centre crosses a line and that tracks start at a score of 0.3.
It is timed with its start, so it imports nothing of edgecaps or of the other benchmarks.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import tomli
from supervision import Detections, LineZone, Point, Position
from trackers import ByteTrackTracker

SIDE, PADDING = 416, 114
MIN_SCORE, START_SCORE, NMS_IOU = 0.1, 0.3, 0.5
COCO = {"person": 0, "bicycle": 1, "car": 2, "motorcycle": 3, "bus": 5, "truck": 7}
# Each row of the output belongs to a cell: its column, its row and its stride.
GRID = np.array([(x, y, stride) for stride in (8, 16, 32) for y, x in np.ndindex(SIDE // stride, SIDE // stride)])


def _detect(session: onnxruntime.InferenceSession, frame: np.ndarray, columns: list[int]) -> Detections:
    scale = SIDE / max(frame.shape)
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    below, right = SIDE - small.shape[0], SIDE - small.shape[1]
    picture = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT, value=[PADDING] * 3)
    (rows,) = session.run(None, {"images": cv2.dnn.blobFromImage(picture)})[0]
    pixels = GRID[:, 2:] / scale
    middles = (GRID[:, :2] + rows[:, :2]) * pixels
    halves = np.exp(rows[:, 2:4]) * pixels / 2
    scores = rows[:, [4]] * rows[:, np.add(columns, 5)]
    boxes = np.hstack([middles - halves, middles + halves])
    found = Detections(boxes, confidence=scores.max(axis=1), class_id=scores.argmax(axis=1))
    return found[found.confidence >= MIN_SCORE].with_nms(NMS_IOU, class_agnostic=True)


def yolo_loop(model: Path, video: Path, config: Path, classes: Sequence[str]) -> list[tuple[str, str, float, str]]:
    """Returns each crossing's line, direction and time, and its track's most frequent class."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Threads that spin on one core would double its time.
    session = onnxruntime.InferenceSession(model, options)
    capture = cv2.VideoCapture(str(video))
    fps = capture.get(cv2.CAP_PROP_FPS)
    tracker = ByteTrackTracker(
        frame_rate=fps, track_activation_threshold=START_SCORE, high_conf_det_threshold=START_SCORE
    )
    lines = tomli.loads(config.read_text())["lines"]
    counters = [LineZone(Point(*line["from"]), Point(*line["to"]), [Position.CENTER]) for line in lines]
    names, crossed = defaultdict(Counter), []
    index = 0
    while (frame := capture.read()[1]) is not None:
        tracked = tracker.update(_detect(session, frame, [COCO[name] for name in classes]))
        tracked = tracked[tracked.tracker_id >= 0]
        for track, number in zip(tracked.tracker_id, tracked.class_id, strict=True):
            names[track][classes[number]] += 1
        for line, counter in zip(lines, counters, strict=True):
            inwards, outwards = counter.trigger(tracked)
            crossed += [(line["name"], "in", index / fps, track) for track in tracked.tracker_id[inwards]]
            crossed += [(line["name"], "out", index / fps, track) for track in tracked.tracker_id[outwards]]
        index += 1
    return [(*crossing, max(names[track], key=names[track].get)) for *crossing, track in crossed]


if __name__ == "__main__":
    model, video, config, *classes = sys.argv[1:]
    print(len(yolo_loop(Path(model), Path(video), Path(config), classes)), "crossings")
