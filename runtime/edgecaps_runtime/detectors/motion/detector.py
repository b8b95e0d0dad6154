"""The motion detector, which finds objects by background subtraction on a fixed camera."""

from typing import NamedTuple

import numpy as np

from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.detectors import View
from edgecaps_runtime.detectors.motion.blobs import Scoring, find_shadows, score_blobs
from edgecaps_runtime.detectors.motion.components import label_components
from edgecaps_runtime.detectors.motion.foreground import find_excess, find_foreground
from edgecaps_runtime.detectors.motion.outlines import Outlining, outline
from edgecaps_runtime.detectors.motion.strokes import Strokes, join_strokes
from edgecaps_runtime.detectors.motion.weather import Weather
from edgecaps_runtime.imaging.boxes import NO_BOXES, areas
from edgecaps_runtime.imaging.images import size_of
from edgecaps_runtime.types import Array, BoxTraits, Detections, Trouble


class MotionRules(NamedTuple):
    # A pixel is foreground if its change is over this share of its spread (three standard deviations). It adds to a
    # blob's score only when its excess is over the whole spread.
    foreground: float = 0.75
    blur: float = 0.35  # An object's outline is where its change falls to this share of the strongest change nearby.
    texture: int = 2  # grey levels between neighbouring background pixels that are no edge, and reduce no excess
    gap: int = 2  # empty rows within one component, because a belt or a rail in front may split an object
    min_area: int = 3  # pixels
    max_components: int = 1000  # Only the largest are kept, which bounds the time that a noisy frame takes.
    max_panning_score: float = 0.4  # too low to start a track


RULES = MotionRules()
OUTLINING = Outlining()
SCORING = Scoring()
STROKES = Strokes()


class MotionDetector:
    traits = BoxTraits(evidence=1.5, jitters=True, blobs=True, rim=0.7)
    needs_background = True

    def __init__(self, sensitivity: float = 0.5) -> None:
        self._strictness = 4 ** (0.5 - sensitivity)
        self._scoring = SCORING._replace(
            half=self._strictness * SCORING.half, half_per_outline=self._strictness * SCORING.half_per_outline
        )
        self._weather = Weather()
        self._mask = self._excess = np.zeros((0, 0), np.uint8)

    def __call__(self, view: View) -> Detections:
        model = view.observed
        trouble = None
        if model.is_unreadable:
            trouble = Trouble.UNREADABLE
        elif model.is_turning:
            trouble = Trouble.PANNING
        if model.is_new or model.is_lost:
            return Detections(NO_BOXES, np.zeros(0), trouble=trouble)
        blobs = self._blobs(model, view.predicted)
        flakes = self._weather.flakes(blobs, size_of(view.image), model.time, model.time - model.background.began)
        if flakes is not None:
            blobs = blobs.compress(~flakes)
            trouble = trouble or Trouble.WEATHER
        blobs = blobs.compress(~find_shadows(blobs))
        blobs = join_strokes(blobs, view.predicted, STROKES)
        boxes, scores, is_ghost = blobs["box"], blobs["score"], blobs["is_ghost"]
        if model.is_turning:
            scores = np.minimum(scores, RULES.max_panning_score)
        return Detections(boxes[~is_ghost], scores[~is_ghost], boxes[is_ghost], trouble)

    def _blobs(self, model: BackgroundModel, predicted: Array) -> Array:
        background = model.background
        change, spread = background.change, background.spread
        greys = background.grey_frame, background.grey
        if self._mask.shape != change.shape:
            self._mask = np.zeros_like(change)
            self._excess = np.zeros_like(change)
        mask, excess = self._mask, self._excess
        gain = self._strictness
        floor = gain * background.threshold
        find_excess(change, *greys, excess, floor, RULES.texture)
        find_foreground(change, excess, spread, mask, floor, gain * RULES.foreground, RULES.blur)
        components = label_components(mask, RULES.gap, RULES.min_area)
        if len(components) > RULES.max_components:
            components = components[np.argsort(-areas(components[:, :4]), kind="stable")[: RULES.max_components]]
        boxes = outline(components, mask, *greys, predicted, OUTLINING)
        return score_blobs(boxes, mask, change, excess, spread, *greys, model.earlier_grey, floor, gain, self._scoring)
