"""The baseline for counting: YOLOX-Nano, ByteTrack and supervision's line counter. Needs `pip install '.[benchmarks]'`.

The settings are the libraries' own, except that a box's centre crosses a line and that tracks start at a score of 0.3.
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

from benchmarks.baselines import frames_of
from edgecaps.data.formats.tally import Tallied
from edgecaps_runtime.counting.lines import Line
from edgecaps_runtime.detectors.yolo.classes import class_names

SIDE, PADDING = 416, 114
MIN_SCORE, START_SCORE, NMS_IOU = 0.1, 0.3, 0.5
COCO = class_names({}, 80)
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


def yolo_loop(model: Path, video: Path, classes: Sequence[str], lines: Sequence[Line]) -> list[Tallied]:
    """Returns the crossings, each under its track's most frequent class."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Threads that spin on one core would double its time.
    session = onnxruntime.InferenceSession(model, options)
    fps = cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FPS)
    tracker = ByteTrackTracker(
        frame_rate=fps, track_activation_threshold=START_SCORE, high_conf_det_threshold=START_SCORE
    )
    counters = [LineZone(Point(*line.start), Point(*line.end), [Position.CENTER]) for line in lines]
    names, crossed = defaultdict(Counter), []
    for index, frame in enumerate(frames_of(video)):
        tracked = tracker.update(_detect(session, frame, list(map(COCO.index, classes))))
        tracked = tracked[tracked.tracker_id >= 0]
        for track, number in zip(tracked.tracker_id, tracked.class_id, strict=True):
            names[track][classes[number]] += 1
        for line, counter in zip(lines, counters, strict=True):
            inwards, outwards = counter.trigger(tracked)
            crossed += [(line.name, "in", index / fps, track) for track in tracked.tracker_id[inwards]]
            crossed += [(line.name, "out", index / fps, track) for track in tracked.tracker_id[outwards]]
    return [Tallied(*crossing, max(names[track], key=names[track].get)) for *crossing, track in crossed]


if __name__ == "__main__":
    model, video, config, *classes = sys.argv[1:]
    tables = tomli.loads(Path(config).read_text())["lines"]
    lines = [Line(table["name"], table["from"], table["to"]) for table in tables]
    print(len(yolo_loop(Path(model), Path(video), classes, lines)), "crossings")
