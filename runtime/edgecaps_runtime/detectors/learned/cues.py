"""The pictures that show a learnt detector's network what moves."""

import numpy as np

from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.scene.model import Scene
from edgecaps_runtime.types import Array


def cues_of(scene: Scene) -> tuple[Array, Array, Array]:
    """The frame, the background and the earlier frame. The background changes when the scene next learns.

    Where the background no longer fits, all three are the frame, which tells the network nothing.
    """
    image = scene.image
    return (image, scene.background.image, scene.earlier) if scene.fits else (image, image, image)


class TrainingCues:
    """Gives each frame of a video its cues.

    No object is masked out of this background, so the network also meets objects that have partly faded into it.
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
