"""Composite videos of tiny labelled objects that move over a background, and the scoring of a run on them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgecaps.data.dataset import Sample
from edgecaps_runtime.formats.video_writer import VideoWriter
from edgecaps_runtime.imaging.colour import to_bgr
from edgecaps_runtime.types import Array, Size

FPS, EMPTY_FRAMES, LIFETIME, PAUSE = 30, 15, 75, 15
_INKS = np.array([(255, 255, 255), (150, 235, 255), (255, 235, 170), (190, 255, 200)], np.float32)


@dataclass(frozen=True)
class Composite:
    size: Size
    frames: int = 750
    objects: int = 12  # This many cells of the picture each show one object at a time.
    sides: tuple[float, float] = (8, 16)
    # If this is true, an image's grey levels are the opacity of a light ink, and `sides` measures the inked part.
    as_ink: bool = True
    seed: int = 0


@dataclass(frozen=True)
class Actor:
    sample: Sample
    first_frame: int
    side: float
    path: Array  # This is the object's centre in each frame in which it appears.


def cast(samples: Sequence[Sample], composite: Composite) -> list[Actor]:
    """Chooses the objects and their paths. Each object stays in its own cell of the picture, so none overlap."""
    rng = np.random.default_rng(composite.seed)
    columns = int(np.ceil(np.sqrt(composite.objects * composite.size.width / composite.size.height)))
    cell = np.array(composite.size) / (columns, -(-composite.objects // columns))
    order, actors = rng.permutation(len(samples)), list[Actor]()
    for place in range(composite.objects):
        centre = (np.array([place % columns, place // columns]) + 0.5) * cell
        for first in range(EMPTY_FRAMES + rng.integers(LIFETIME // 2), composite.frames - LIFETIME, LIFETIME + PAUSE):
            turn = np.linspace(0, rng.choice([-1, 1]) * rng.uniform(1.5, 3), LIFETIME) + rng.uniform(0, 7)
            radii = (cell / 2 - composite.sides[1] - 4) * rng.uniform(0.6, 1, 2)
            path = centre + radii * np.column_stack([np.cos(turn), np.sin(turn)])
            actors.append(Actor(samples[order[len(actors) % len(order)]], first, rng.uniform(*composite.sides), path))
    return actors


def frames(actors: Sequence[Actor], composite: Composite) -> Iterator[Array]:
    rng = np.random.default_rng(composite.seed)
    landscape = _landscape(composite.size, rng)
    grounds = [(landscape + rng.normal(0, 1.5, landscape.shape)).clip(0, 255).astype(np.uint8) for _ in range(5)]
    for number in range(composite.frames):
        frame = grounds[rng.integers(len(grounds))].copy()
        for serial, actor in enumerate(actors):
            if 0 <= (age := number - actor.first_frame) < LIFETIME:
                _draw(frame, actor, actor.path[age], _INKS[serial % len(_INKS)] if composite.as_ink else None)
        yield frame


def film(path: Path, actors: Sequence[Actor], composite: Composite) -> None:
    with closing(VideoWriter(path, FPS, composite.size)) as writer:
        for number, frame in enumerate(frames(actors, composite)):
            writer.write(frame, number / FPS)


def last_labels(events: Path, actors: Sequence[Actor]) -> list[str | None]:
    """Returns, for each actor, the label of the last box that was on it."""
    objects = {event["frame"]: event["objects"] for event in map(json.loads, events.read_text().splitlines())}
    labels: list[str | None] = [None] * len(actors)
    for serial, actor in enumerate(actors):
        for number, centre in enumerate(actor.path, actor.first_frame):
            for found in objects.get(number, ()):
                x1, y1, x2, y2 = found["box"]
                if max(abs((x1 + x2) / 2 - centre[0]), abs((y1 + y2) / 2 - centre[1])) < actor.side / 2:
                    labels[serial] = found["label"]
    return labels


def _landscape(size: Size, rng: np.random.Generator) -> Array:
    """Returns a background picture of hills at dusk."""
    rows = np.linspace(0, 1, size.height)[:, None]
    sky = np.stack(
        [np.interp(rows, (0, 0.3, 0.55), levels) for levels in ((70, 105, 90), (35, 55, 85), (20, 75, 150))], -1
    )
    picture = np.repeat(sky, size.width, axis=1)
    for level, colour in (0.5, (88, 58, 70)), (0.63, (68, 48, 44)), (0.8, (42, 36, 24)):
        ridge = sum(
            cv2.resize(rng.normal(0, 0.2 / n, (1, n)), (size.width, 1), interpolation=cv2.INTER_CUBIC)
            for n in (5, 17, 60)
        )
        cover = ((rows - level - ridge) * size.height).clip(0, 1)[..., None]
        picture += (colour - picture) * cover
    return np.asarray(picture)


def _draw(frame: Array, actor: Actor, centre: Array, ink: Array | None) -> None:
    """Blends an image into the frame at a subpixel position, by drawing it four times as large and averaging."""
    image: Array = to_bgr(actor.sample.read()).astype(np.float32)
    opacity: Array = np.ones(image.shape[:2], np.float32)
    extent = max(image.shape[:2])
    if ink is not None:
        opacity, image = image[..., 0] / 255, np.broadcast_to(ink, image.shape)
        extent = max(cv2.boundingRect((opacity > 0.3).astype(np.uint8))[2:])
    scale, span = 4 * actor.side / extent, int(2 * actor.side) + 4
    left, top = corner = (centre - span / 2).astype(int)
    shift = 4 * (centre - corner) - scale * (np.array(image.shape[1::-1]) - 1) / 2 - 0.5
    transform = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
    layer = cv2.warpAffine(np.dstack([image * opacity[..., None], opacity]), transform, (4 * span, 4 * span))
    layer = cv2.resize(layer, (span, span), interpolation=cv2.INTER_AREA)
    patch = frame[top : top + span, left : left + span]
    patch[:] = (layer[..., :3] + patch * (1 - layer[..., 3:])).round().clip(0, 255)
