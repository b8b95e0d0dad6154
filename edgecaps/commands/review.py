"""`edgecaps review`: serves a page for labelling crops, or for checking a history's crossings."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import Annotated

from flask import Flask

from edgecaps.inference.recognizer import Recognizer
from edgecaps.options.base import Backend, File, Flag, Options, Text
from edgecaps.options.outputs import Token
from edgecaps.review.crossings import CrossingsSite
from edgecaps.review.embeddings import DEFAULT_EMBEDDER, PIXELS, Embedder
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.site import ReviewSite
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.signals import setting_on_signals, stopping_signals
from edgecaps_runtime.web.server import WebServer

log = logging.getLogger(__name__)


class ReviewOptions(Options):
    crops: Annotated[
        File, Flag("A folder of crops to label, or a history whose crossings to check.", "CROPS|FILE.db", argument=True)
    ]
    model: Annotated[File | None, Flag("Start from this model's predictions, the least confident first.")] = None
    embedder: Annotated[
        Text | None,
        Flag(
            f"The features from which labels are guessed: a DINOv2 model (a Hugging Face name or a folder), or "
            f"'{PIXELS}'. Default: {DEFAULT_EMBEDDER} if the [teach] extra is installed, and otherwise {PIXELS}.",
            "NAME",
        ),
    ] = None
    backend: Backend = "auto"
    serve: Annotated[Text, Flag("The address to serve the review page at.", "[HOST:]PORT")] = "8081"
    token: Token = None


def _for_crops(options: ReviewOptions, stack: ExitStack) -> Flask:
    folder = ReviewFolder(options.crops)
    if not folder.cards:
        raise UserError(
            f"{options.crops} holds no crops. Make some with `edgecaps collect`, or put images in its _unsorted/."
        )
    recognizer = stack.enter_context(Recognizer(options.model, options.backend)) if options.model else None
    site = stack.enter_context(closing(ReviewSite(folder, recognizer, embedder_loader(options.embedder))))
    return site.app()


def embedder_loader(name: str | None) -> Callable[[], Embedder] | None:
    """None means pixel features. The server loads in the background, since torch and the download are slow."""
    if name == PIXELS:
        return None
    if not (find_spec("transformers") and find_spec("torch")):
        if name:
            raise UserError(f"--embedder {name} needs transformers. Run: pip install 'edgecaps[teach]'")
        log.info("Guesses come from the pixels. For better ones, run: pip install 'edgecaps[teach]'")
        return None

    def load() -> Embedder:
        from edgecaps.review.dinov2 import Dinov2

        return Dinov2(name or DEFAULT_EMBEDDER)

    return load


def command(options: ReviewOptions) -> None:
    """Given a folder from `edgecaps collect`, the page lets you label its crops. Given a history file, it lets you
    check a random sample of the counted crossings.
    """
    is_history = options.crops.is_file() or (options.crops.suffix == ".db" and not options.crops.is_dir())
    if is_history and options.model:
        raise UserError("--model is for a folder of crops. Leave it out to check a history's crossings.")
    stop = threading.Event()
    with ExitStack() as stack:
        server = stack.enter_context(closing(WebServer(options.serve, options.token)))
        app = CrossingsSite(options.crops).app() if is_history else _for_crops(options, stack)
        stack.enter_context(setting_on_signals(stop, *stopping_signals()))
        server.start(app)
        next_step = "report" if is_history else "train"
        log.info("Every change is saved at once. End with Ctrl-C, then run: edgecaps %s %s", next_step, options.crops)
        stop.wait()
