"""The review command's job."""

import logging
import threading
from contextlib import ExitStack, closing

from edgecaps.api.recognizer import Recognizer
from edgecaps.config.live import ReviewOptions
from edgecaps.review.folder import ReviewFolder
from edgecaps.review.order import Order
from edgecaps.review.site import ReviewSite
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.signals import setting_on_signals, stopping_signals
from edgecaps_runtime.web.server import WebServer

log = logging.getLogger(__name__)


def review_crops(options: ReviewOptions) -> None:
    """Serves the page until a signal comes."""
    with ExitStack() as stack:
        folder = ReviewFolder(options.crops)
        if not folder.cards:
            raise UserError(
                f"{options.crops} holds no crops. Make some with `edgecaps collect`, or put images in its _unsorted/."
            )
        recognizer = stack.enter_context(Recognizer(options.model, options.backend)) if options.model else None
        server = stack.enter_context(closing(WebServer(options.serve, options.token)))
        site = ReviewSite(folder, Order(folder, recognizer), recognizer.classes if recognizer else ())
        stack.enter_context(setting_on_signals(stop := threading.Event(), *stopping_signals()))
        server.start(site.app())
        log.info("Every change is saved at once. End with Ctrl-C, then run: edgecaps train %s", options.crops)
        stop.wait()
