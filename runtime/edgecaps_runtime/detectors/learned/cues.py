"""The cues: the three input pictures from which a learnt detector's network sees what moves."""

import numpy as np

from edgecaps_runtime.background.model import BackgroundModel
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.types import Array


def cues_of(model: BackgroundModel) -> tuple[Array, Array, Array]:
    """Returns the frame, the background and the earlier frame. The next `model.learn` changes that background."""
    if not model.fits:
        return model.image, model.image, model.image  # These tell the network nothing about motion.
    return model.image, model.background.image, model.earlier


class TrainingCues:
    """The cues of a training video. No object is masked, so the network also sees those that are partly background."""

    def __init__(self) -> None:
        compile_kernels()
        self._model: BackgroundModel | None = None

    def __call__(self, image: Array, time: float) -> tuple[Array, Array, Array]:
        image = np.ascontiguousarray(image)
        if self._model:
            self._model.learn()
            self._model.observe(image, time)
        else:
            self._model = BackgroundModel(image, time)
        return cues_of(self._model)
