"""The motion detector, which finds objects by background subtraction on a fixed camera."""

from dataclasses import dataclass

import numpy as np

from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.motion.blobs import Scoring, score_blobs
from edgecaps_runtime.detectors.motion.components import label_components
from edgecaps_runtime.detectors.motion.foreground import find_excess, find_foreground
from edgecaps_runtime.detectors.motion.outlines import Outlining, outline
from edgecaps_runtime.detectors.motion.shadows import Shadows, find_shadows
from edgecaps_runtime.detectors.motion.strokes import Strokes, join_strokes
from edgecaps_runtime.detectors.motion.weather import Weather
from edgecaps_runtime.imaging.boxes import NO_BOXES, areas
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, BoxTraits, Detections, Trouble


@dataclass(frozen=True)
class MotionRules:
    # A pixel is foreground if its change is over this share of its spread (three standard deviations). The pixel only
    # adds to a blob's score when its excess is over the whole spread.
    mask: float = 0.75
    blur: float = 0.35  # An object's outline is where its change falls to this share of the strongest change nearby.
    # A difference of up to this many grey levels between neighbouring background pixels is texture. It does not count
    # as an edge, so it does not reduce the excess.
    slack: int = 2
    # Components are joined across up to this many empty rows, because a person's belt or a rail in front of an object
    # may split the object's foreground pixels.
    gap: int = 2
    min_area: int = 3  # pixels
    # Only this many of the largest components are kept, which bounds the time that a noisy frame takes.
    max_components: int = 1000
    turning: float = 0.4  # While the camera pans, scores are capped at this value, which is too low to start a track.


RULES, OUTLINING, SCORING, SHADOWS, STROKES = MotionRules(), Outlining(), Scoring(), Shadows(), Strokes()


class MotionDetector:
    traits = BoxTraits(evidence=1.5, jitters=True, blobs=True, rim=0.7)
    needs_background = True

    def __init__(self, sensitivity: float = 0.5) -> None:
        self._strictness, self._weather = 4 ** (0.5 - sensitivity), Weather()
        half, half_a_pixel = self._strictness * SCORING.half, self._strictness * SCORING.half_a_pixel
        self._scoring = SCORING._replace(half=half, half_a_pixel=half_a_pixel)
        self._mask = self._excess = np.zeros((0, 0), np.uint8)

    def __call__(self, view: View) -> Detections:
        background_model = view.observed
        trouble = (
            Trouble.UNREADABLE
            if background_model.is_unreadable
            else Trouble.PANNING
            if background_model.is_turning
            else None
        )
        if background_model.is_new or background_model.is_lost:
            return Detections(NO_BOXES, np.zeros(0), trouble=trouble)
        blobs = self._blobs(background_model, view.predicted)
        age = background_model.time - background_model.background.began
        if (flakes := self._weather.flakes(blobs, size_of(view.image), background_model.time, age)) is not None:
            blobs, trouble = blobs.compress(~flakes), trouble or Trouble.WEATHER
        blobs = join_strokes(blobs.compress(~find_shadows(blobs, SHADOWS)), view.predicted, STROKES)
        boxes, scores, is_ghost = blobs["box"], blobs["score"], blobs["is_ghost"]
        if background_model.is_turning:
            scores = np.minimum(scores, RULES.turning)
        return Detections(boxes[~is_ghost], scores[~is_ghost], boxes[is_ghost], trouble)

    def _blobs(self, background_model: BackgroundModel, predicted: Array) -> Array:
        model, strictness = background_model.background, self._strictness
        change, spread, greys = model.change, model.spread, (model.grey_frame, model.grey)
        if self._mask.shape != change.shape:
            self._mask, self._excess = np.zeros_like(change), np.zeros_like(change)
        mask, excess, floor = self._mask, self._excess, strictness * model.threshold
        find_excess(change, *greys, excess, floor, RULES.slack)
        find_foreground(change, excess, spread, mask, floor, strictness * RULES.mask, RULES.blur)
        components = label_components(mask, RULES.gap, RULES.min_area)
        if len(components) > RULES.max_components:
            components = components[np.argsort(-areas(components[:, :4]), kind="stable")[: RULES.max_components]]
        boxes = outline(components, mask, *greys, predicted, OUTLINING)
        return score_blobs(
            boxes, mask, change, excess, spread, *greys, background_model.earlier_grey, floor, strictness, self._scoring
        )
