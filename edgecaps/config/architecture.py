"""What decides the deployed network's shape and arithmetic. A run folder stores it apart from its settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from edgecaps_runtime.types import Shape, Size

VERSION = 1  # raise it when a stored architecture would build another network, and add a migration to run_folder.py

Head = Literal["routing", "arcface", "linear"]
TypedSize = Annotated[Size, PlainValidator(Size.parse), PlainSerializer(str)]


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

    @property
    def input_shape(self) -> Shape:
        return Shape(self.channels, self.input_size.height, self.input_size.width)
