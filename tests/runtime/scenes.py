"""Made-up cameras and pictures."""

import time

import av
import cv2
import numpy as np

from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.counting.zones import Regions
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources import Decoded
from edgecaps_runtime.tracking.labels import LabelPolicy
from edgecaps_runtime.types import Frame

GROUND = cv2.resize(np.random.default_rng(0).integers(60, 110, (6, 8, 3), np.uint8), (320, 240))


def picture(*boxes, gain=1.0, level=230):
    image = GROUND.astype(np.float32)
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2] = level
    return (image * gain).clip(0, 255).astype(np.uint8)


class Script:
    """A source that plays a list: pictures, None for a broken connection, and errors, which it raises."""

    def __init__(self, steps, *, live=False, name="script", pause=0.0):
        self.name, self.live, self.fps = name, live, 30.0
        self._steps, self._pause = list(steps), pause

    def open(self):
        if not self._steps:
            raise UserError(f"Cannot open {self.name}.")
        if isinstance(self._steps[0], Exception):
            raise self._steps.pop(0)

    def read(self):
        if self._pause:
            time.sleep(self._pause)
        if isinstance(step := self._steps.pop(0) if self._steps else None, Exception):
            raise step
        return step if step is None or isinstance(step, Decoded) else Decoded(step)

    def close(self):
        pass


class Kept(list):
    def __init__(self, then=lambda result: None):
        self._then = then

    def write(self, result):
        if not result.closing:
            self.append(result)
            self._then(result)

    def close(self):
        pass


def runner_of(sources, detector):
    return Runner(sources, Pipeline([CameraSetup(detector()) for _ in sources]))


def play(pictures, detector=MotionDetector, recognizer=None, zones=(), fps=30, **policy):
    labels = LabelPolicy(recognizer.classes, **policy) if recognizer else LabelPolicy()
    pipeline = Pipeline([CameraSetup(detector(), labels, Regions(zones))], recognizer)
    return [pipeline.process([Frame(image, index / fps, index)])[0] for index, image in enumerate(pictures)]


def tracks_of(results):
    return {found.track for result in results for found in result.objects}


def filmed(frames, flags, fps=30):
    """The frames after H.264."""
    height, width = frames[0].shape[:2]
    words = ["-preset", "veryfast", "-threads", "1", *flags.split()]
    options = {name[1:].removesuffix(":v"): value for name, value in zip(words[::2], words[1::2], strict=True)}
    with av.open("filmed.mp4", "w") as file:
        stream = file.add_stream("libx264", fps, options, width=width, height=height, pix_fmt="yuv420p")
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        file.mux(stream.encode())
    video = cv2.VideoCapture("filmed.mp4")
    return [video.read()[1] for _ in frames]


def sheet(images, heights, *, columns=10, light=False):
    """Digits in rows, each with ink so many pixels high, and their centres."""
    page, centres = np.zeros((70 * -(-len(images) // columns) + 20, 60 * columns + 20), np.uint8), []
    for number, (image, height) in enumerate(zip(images, heights, strict=True)):
        side = round(20 * height / max(cv2.boundingRect((image > 80).astype(np.uint8))[2:]))
        x, y = 40 + 60 * (number % columns), 45 + 70 * (number // columns)
        place = page[y - side // 2 :, x - side // 2 :][:side, :side]
        place[:] = np.maximum(place, cv2.resize(image, (side, side), interpolation=cv2.INTER_CUBIC))
        centres.append((x, y))
    shade = np.linspace(0.7, 1, page.shape[1])  # lit from one side
    grey = (30 + 0.8 * page if light else 225 - 0.75 * page) * shade + np.random.default_rng(0).normal(0, 2, page.shape)
    return cv2.cvtColor(grey.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR), centres
