"""What decides the deployed network's shape and arithmetic. A run folder stores it apart from its settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from edgecaps.config.sizes import TypedSize
from edgecaps_runtime.types import Shape

VERSION = 1  # raise it when a stored architecture would build another network, and add a migration to run_folder.py

Head = Literal["routing", "arcface", "linear"]


class Architecture(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    version: int = VERSION
    trunk: str
    head: Head
    channels: int
    input_size: TypedSize
    working_size: TypedSize  # what crops are enlarged to for the convolutions
    tames_colour: bool
    averages_mirror: bool
    routing_iterations: int
    embedding_dim: int
    smallest_side: int | None = None  # with a range of sizes
    frames: int = 1
    keeps_contrast: bool = False

    @property
    def input_shape(self) -> Shape:
        return Shape(self.channels, self.input_size.height, self.input_size.width).stacked(self.frames)
