"""The values that define the deployed network. A run folder stores them separately from the training settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from edgecaps.options.sizes import TypedSize
from edgecaps_runtime.types import Shape

# Raise it when a stored architecture would build a different network, and add to run_folder/migrations.py.
VERSION = 1

Head = Literal["routing", "arcface", "linear"]


class Architecture(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    version: int = VERSION
    trunk: str
    head: Head
    channels: int
    input_size: TypedSize
    working_size: TypedSize  # Crops are enlarged to this size before the convolutions.
    tames_colour: bool
    averages_mirror: bool
    routing_iterations: int
    embedding_dim: int
    smallest_side: int | None = None  # the longer side of the smallest size, for a model of a range of sizes
    frames: int = 1
    keeps_contrast: bool = False

    @property
    def input_shape(self) -> Shape:
        return Shape(self.channels, self.input_size.height, self.input_size.width).stacked(self.frames)
