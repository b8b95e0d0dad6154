"""The options of `review`."""

from typing import Annotated

from edgecaps.config.options import Backend, File, Flag, Options, Text
from edgecaps.outputs.page import Token

DEFAULT_EMBEDDER, PIXELS = "facebook/dinov2-small", "pixels"


class ReviewOptions(Options):
    crops: Annotated[File, Flag("A folder of crops, or a history.", "CROPS|FILE.db", argument=True)]
    model: Annotated[File | None, Flag("Begin with this model's guesses, and show the least sure first.")] = None
    embedder: Annotated[
        Text | None,
        Flag(
            f"What guesses are learnt from: a DINOv2 on Hugging Face or in a folder, or {PIXELS}. "
            f"Default: {DEFAULT_EMBEDDER} with the [teach] extra, and else {PIXELS}.",
            "NAME",
        ),
    ] = None
    backend: Backend = "auto"
    serve: Annotated[Text, Flag("Where the page is.", "[HOST:]PORT")] = "8081"
    token: Token = None
