"""The cues: the three input pictures from which a learnt detector's network sees what moves."""

import numpy as np

from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.scene.model import Scene
from edgecaps_runtime.types import Array


def cues_of(scene: Scene) -> tuple[Array, Array, Array]:
    """Returns the frame, the background and the earlier frame.

    The background array is not a copy, so the next `Scene.learn` modifies it. If the background no longer matches the
    camera's view, all three pictures are the frame, which tells the network nothing about motion.
    """
    image = scene.image
    return (image, scene.background.image, scene.earlier) if scene.fits else (image, image, image)


class TrainingCues:
    """A callable that returns the cues of each frame of a training video.

    No object is masked out when this background is updated. The network therefore also trains on objects that have
    partly become part of the background.
    """

    def __init__(self) -> None:
        compile_kernels()
        self._scene: Scene | None = None

    def __call__(self, image: Array, time: float) -> tuple[Array, Array, Array]:
        image = np.ascontiguousarray(image)
        if self._scene:
            self._scene.learn()
            self._scene.observe(image, time)
        self._scene = self._scene or Scene(image, time)
        return cues_of(self._scene)
