"""Recognition of rain and snow, which appear as many small, light blobs all over the picture."""

import math

import numpy as np

from edgecaps_runtime.imaging.boxes import centres, sizes
from edgecaps_runtime.types import Array, Size

MAX_SNOWFLAKE = 12.0  # pixels. A streak of rain, which counts as a flake too, is thin and of any length.
# Snowflakes that touch make a solid blob of up to CLUMP times their 90th percentile in length. In a row, they make a
# blob that is not solid, of up to CHAIN times that.
CLUMP, CHAIN = 2.5, 5.0
MAX_DROP = 7.0  # pixels, of the blob that crossing streaks of rain make
MIN_FLAKES = 40
MIN_SCORE = 0.3  # Weaker blobs are noise, and do not count towards MIN_FLAKES.
# Flakes lie in at least MIN_COVER of GRID by GRID cells. A flock of birds or the traffic on a road covers fewer.
GRID, MIN_COVER = 8, 0.4
LASTS = 2.0  # seconds for which rain or snow is taken to go on after it was last detected
SETTLING = 1.0  # seconds for which a new background holds the flakes of its first frame, which show as dark blobs


class Weather:
    def __init__(self) -> None:
        self._seen_at = -math.inf
        self._longest_solid = self._longest_other = 0.0  # the lengths up to which a blob counts as weather

    def flakes(self, blobs: Array, frame: Size, time: float, background_age: float) -> Array | None:
        """Returns a mask of the `blobs` [N] that may be rain or snow, or None if the weather is dry."""
        if len(blobs) < MIN_FLAKES and time - self._seen_at > LASTS:
            return None
        sides = sizes(blobs["box"]).max(axis=1)
        is_flake = blobs["is_light"] & (blobs["is_thin"] | (sides <= MAX_SNOWFLAKE)) & (blobs["score"] > MIN_SCORE)
        cells = (centres(blobs["box"][is_flake]) * GRID / frame).astype(int) @ (1, GRID)
        if len(cells) >= MIN_FLAKES and len(np.unique(cells)) >= MIN_COVER * GRID**2:
            self._seen_at = time
            snowflakes = np.sort(sides[is_flake & ~blobs["is_thin"]])
            if 4 * len(snowflakes) >= MIN_FLAKES:
                long_flake = snowflakes[-len(snowflakes) // 10]
                self._longest_solid = CLUMP * long_flake
                self._longest_other = CHAIN * long_flake
            else:
                self._longest_solid = self._longest_other = MAX_DROP
        if time - self._seen_at > LASTS:
            return None
        is_small = blobs["is_thin"] | (sides <= np.where(blobs["is_solid"], self._longest_solid, self._longest_other))
        return np.asarray(is_small & ~blobs["is_ghost"] & (blobs["is_light"] | (background_age < SETTLING)))
