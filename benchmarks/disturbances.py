"""The extra cost per frame of noise, rain, snow and flicker, which are drawn onto real footage."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import edgecaps
from benchmarks.baselines import frames_of
from benchmarks.tables import Ratio
from benchmarks.timing import on_one_core, side_by_side

LENGTH, FLAKES, STREAKS = 150, 400, 400


def noise(image: np.ndarray, index: int, deviation: float = 12) -> np.ndarray:
    grain = np.random.default_rng(index).normal(0, deviation, (*image.shape[:2], 1))
    return (image + grain).clip(0, 255).astype(np.uint8)


def rain(image: np.ndarray, index: int) -> np.ndarray:
    image, (height, width) = image.copy(), image.shape[:2]
    for x, y, length in np.random.default_rng(index).integers((0, 0, 10), (width, height, 40), (STREAKS, 3)).tolist():
        cv2.line(image, (x, y), (x + length // 5, y + length), (210, 210, 210), 1, cv2.LINE_AA)
    return image


def snow(image: np.ndarray, index: int) -> np.ndarray:
    image, (height, width) = image.copy(), image.shape[:2]
    flakes = np.random.default_rng(0).uniform((0, 0, -2, 2, 1), (width, height, 2, 8, 4), (FLAKES, 5))
    for x, y, across, down, radius in flakes:
        centre = round(x + index * across) % width, round(y + index * down) % height
        cv2.circle(image, centre, round(radius), (240, 240, 240), -1, cv2.LINE_AA)
    return image


def flicker(image: np.ndarray, index: int) -> np.ndarray:
    """Adds bands that roll down the picture, as mains lighting causes with a rolling shutter."""
    gains = 1 + 0.25 * np.sin(np.linspace(0, 6 * np.pi, len(image)) + 1.3 * index)
    return (image * gains[:, None, None]).clip(0, 255).astype(np.uint8)


DISTURBANCES: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "noise of 12 levels": noise,
    "noise of 40 levels": partial(noise, deviation=40),
    f"{STREAKS} streaks of rain": rain,
    f"{FLAKES} snowflakes": snow,
    "flicker": flicker,
}


def costs(model: Path, video: Path) -> Iterator[Ratio]:
    """Yields the pipeline's CPU time with and without each disturbance.

    Decoding is left out, because its cost depends on the camera's bit rate.
    """
    clean, fps = list(itertools.islice(frames_of(video), LENGTH)), cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FPS)

    def process(frames: list[np.ndarray]) -> None:
        with edgecaps.Pipeline(model, backend="onnxruntime") as pipeline:
            for index, frame in enumerate(frames):
                pipeline.process(frame, index / fps)

    for name, disturb in DISTURBANCES.items():
        disturbed = [disturb(frame, index) for index, frame in enumerate(clean)]
        with on_one_core() as clock:
            usual, worse = side_by_side(partial(process, clean), partial(process, disturbed), rounds=3, clock=clock)
        yield Ratio(f"{video.name} with {name}", "without", usual / len(clean), worse / len(clean))
