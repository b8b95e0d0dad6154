"""Recognition of rain and snow, which appear as many small, light blobs all over the picture."""

import math
from dataclasses import dataclass

import numpy as np

from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.types import Array, Size


@dataclass(frozen=True)
class WeatherRules:
    # A "flake" is a light blob that may be snow or rain. A snowflake is at most this many pixels long. A streak of rain
    # is thin, and of any length.
    flake: float = 12.0
    # Flakes that touch make a solid blob. That blob is at most this many times as long as a "long flake", whose length
    # is about the 90th percentile of the snowflakes' lengths.
    touching: float = 2.5
    # Flakes that touch in a row make a blob that is not solid, and is at most this many times as long as a long flake.
    chain: float = 5.0
    drop: float = 7.0  # In rain, streaks that cross each other make blobs of up to this many pixels.
    min_flakes: int = 40
    min_score: float = 0.3  # Blobs that score less than this are noise, and do not count towards `min_flakes`.
    # The picture is divided into `grid` by `grid` cells. The share of cells that hold a flake must be at least
    # `min_cover`. A flock of birds or the traffic on a road covers fewer cells.
    grid: int = 8
    min_cover: float = 0.4
    lasts: float = 2.0  # Rain or snow is taken to go on for this many seconds after it was last detected.
    # For this many seconds after the background is reset, dark blobs may also be flakes. The background still holds the
    # flakes of its first frame, and each of them shows as a dark blob.
    settling: float = 1.0


RULES = WeatherRules()


class Weather:
    def __init__(self) -> None:
        self._seen_at = -math.inf
        # A blob counts as weather up to these lengths. The first is for a solid blob, and the second for any other
        # blob.
        self._longest = 0.0, 0.0

    def flakes(self, blobs: Array, frame: Size, time: float, age: float) -> Array | None:
        """Returns a mask of the `blobs` [N] that may be rain or snow, or None if the weather is dry.

        `age` is the number of seconds since the background was reset.
        """
        if len(blobs) < RULES.min_flakes and time - self._seen_at > RULES.lasts:
            return None
        sides = sizes(blobs["box"]).max(axis=1)
        is_flake = blobs["is_light"] & (blobs["is_thin"] | (sides <= RULES.flake)) & (blobs["score"] > RULES.min_score)
        cells = (centres(blobs["box"][is_flake]) * RULES.grid / frame).astype(int) @ (1, RULES.grid)
        if len(cells) >= RULES.min_flakes and len(np.unique(cells)) >= RULES.min_cover * RULES.grid**2:
            discs = np.sort(sides[is_flake & ~blobs["is_thin"]])
            self._seen_at, self._longest = time, (RULES.drop, RULES.drop)
            if 4 * len(discs) >= RULES.min_flakes:
                self._longest = RULES.touching * discs[-len(discs) // 10], RULES.chain * discs[-len(discs) // 10]
        if time - self._seen_at > RULES.lasts:
            return None
        is_small = blobs["is_thin"] | (sides <= np.where(blobs["is_solid"], *self._longest))
        return np.asarray(is_small & ~blobs["is_ghost"] & (blobs["is_light"] | (age < RULES.settling)))
