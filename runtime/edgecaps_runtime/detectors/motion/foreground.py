"""Which changed pixels belong to an object, and not to its blur, its shadow or the background's own stirring."""

import cv2
import numpy as np

from edgecaps_runtime.types import Array

EDGE_LEVEL = 0.35  # of the strongest difference nearby: below it lie blur and compression
SEED_LEVEL = 0.5  # thresholds of excess that a pixel or its neighbour must have
DARKEST_SHADOW = 0.7  # of the ground's brightness. A darker one cannot be told from a dark object
SHADOW_TINT = 3  # levels
CASTER = 0.15  # the share of a blob that must be solid and no shadow, for the rest to be one
NEIGHBOURS, _NEARBY = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_ONE = 128  # a ratio of 1, in 8 bits


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def difference(first: Array, second: Array) -> Array:
    """One level a pixel, in which a change of colour counts too."""
    return grey(cv2.absdiff(first, second))


class Comparison:
    """A picture against its background, pixel by pixel."""

    def __init__(self, image: Array, background: Array) -> None:
        self._image, self._background = image, background
        self._light, self._ground = grey(image), grey(background)
        self.change = difference(image, background)
        self.excess = cv2.subtract(self.change, self._range_nearby())

    def foreground(self, levels: Array) -> Array:
        """A mask of the pixels whose change is over their `levels`."""
        blur_level = cv2.convertScaleAbs(cv2.dilate(self.change, _NEARBY), alpha=EDGE_LEVEL)
        seeds = cv2.compare(self.excess, cv2.convertScaleAbs(levels, alpha=SEED_LEVEL), cv2.CMP_GE)
        changed = cv2.compare(self.change, cv2.max(blur_level, levels), cv2.CMP_GT)
        return self._without_shadows(cv2.bitwise_and(changed, cv2.dilate(seeds, NEIGHBOURS)))

    def _range_nearby(self) -> Array:
        """How far the background around each pixel reaches, in the direction of the pixel's change.

        Shake, leaves and compression only move or blur what was there, and so stay within that.
        """
        darker = cv2.subtract(self._ground, cv2.erode(self._ground, NEIGHBOURS))
        is_lighter = cv2.compare(self._light, self._ground, cv2.CMP_GT)
        return cv2.subtract(cv2.dilate(self._ground, NEIGHBOURS), self._ground, darker, is_lighter)

    def _without_shadows(self, changed: Array) -> Array:
        """A shadow is the background in less light. With nothing attached to cast it, it is a faint object."""
        ratio = cv2.divide(self._light, self._ground, scale=_ONE)
        dimmed = cv2.multiply(self._background, cv2.cvtColor(ratio, cv2.COLOR_GRAY2BGR), scale=1 / _ONE)
        pixels = np.flatnonzero(changed.view(bool))
        ratio, tint = ratio.take(pixels), difference(self._image, dimmed).take(pixels)
        is_shaded = (ratio >= DARKEST_SHADOW * _ONE) & (ratio <= _ONE) & (tint <= SHADOW_TINT)
        if is_shaded.any():
            # Thin strokes cast none: what is shaded around them is the rest of a faint object.
            lit = changed.copy()
            lit.put(pixels[is_shaded], 0)
            is_solid = cv2.morphologyEx(lit, cv2.MORPH_OPEN, NEIGHBOURS).take(pixels) > 0
            owners = cv2.connectedComponents(cv2.dilate(changed, _NEARBY))[1].take(pixels).astype(np.intp)
            has_caster = np.bincount(owners, is_solid) > CASTER * np.bincount(owners)
            changed.put(pixels[is_shaded & has_caster[owners]], 0)
        return changed
