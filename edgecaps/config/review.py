"""The options of `review`."""

from typing import Annotated

from edgecaps.config.options import Backend, File, Flag, Options, Text
from edgecaps.outputs.page import Token

DEFAULT_EMBEDDER, PIXELS = "facebook/dinov2-small", "pixels"


class ReviewOptions(Options):
    crops: Annotated[
        File,
        Flag(
            "A folder of crops to label, or a history file whose crossings you want to check.",
            "CROPS|FILE.db",
            argument=True,
        ),
    ]
    model: Annotated[
        File | None, Flag("Start from this model's predictions, and show the least confident ones first.")
    ] = None
    embedder: Annotated[
        Text | None,
        Flag(
            "The source of the features from which labels are guessed: a DINOv2 model (a Hugging Face name or a "
            f"folder), or '{PIXELS}' for plain pixel features. Default: {DEFAULT_EMBEDDER} if the [teach] extra is "
            f"installed, and otherwise {PIXELS}.",
            "NAME",
        ),
    ] = None
    backend: Backend = "auto"
    serve: Annotated[Text, Flag("The address to serve the review page at.", "[HOST:]PORT")] = "8081"
    token: Token = None
