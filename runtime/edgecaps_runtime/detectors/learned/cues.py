"""The cues: the three input pictures from which a learnt detector's network sees what moves."""

import numpy as np

from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.types import Array


def cues_of(background_model: BackgroundModel) -> tuple[Array, Array, Array]:
    """Returns the frame, the background and the earlier frame.

    The background array is not a copy, so the next `Scene.learn` modifies it. If the background no longer matches the
    camera's view, all three pictures are the frame, which tells the network nothing about motion.
    """
    image = background_model.image
    return (
        (image, background_model.background.image, background_model.earlier)
        if background_model.fits
        else (image, image, image)
    )


class TrainingCues:
    """A callable that returns the cues of each frame of a training video.

    No object is masked out when this background is updated. The network therefore also trains on objects that have
    partly become part of the background.
    """

    def __init__(self) -> None:
        compile_kernels()
        self._background_model: BackgroundModel | None = None

    def __call__(self, image: Array, time: float) -> tuple[Array, Array, Array]:
        image = np.ascontiguousarray(image)
        if self._background_model:
            self._background_model.learn()
            self._background_model.observe(image, time)
        self._background_model = self._background_model or BackgroundModel(image, time)
        return cues_of(self._background_model)
