"""The lifetime of the live page's server during a run."""

import logging
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from edgecaps.live.page.editor import Editor
from edgecaps.live.page.site import LivePage
from edgecaps.live.page.store import regions_text
from edgecaps.options.cameras import RunOptions
from edgecaps_runtime.history.today import Today
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.system.signals import setting_on_signals, stopping_signals
from edgecaps_runtime.web.server import WebServer

log = logging.getLogger(__name__)


@contextmanager
def serving(address: str, options: RunOptions, runner: Runner, names_in_history: Sequence[str]) -> Iterator[LivePage]:
    """In a terminal, the page stays up after all files have ended, to leave time for drawing on a photo or a clip."""
    today = Today(options.history, names_in_history) if options.history else None
    editor = Editor(options, runner, today.past_names() if today else (), has_home_assistant=options.home_assistant)
    page = LivePage(runner.stats, runner.health, editor, today)
    server = WebServer(address, options.token)
    try:
        server.start(page.app())
        yield page
        if sys.stderr.isatty() and not options.as_json and all(map(page.cameras.has_ended, range(len(runner.sources)))):
            stop = threading.Event()
            with setting_on_signals(stop, *stopping_signals()):
                log.info("The output files are complete. The page stays at %s until Ctrl-C.", server.url)
                stop.wait()
    finally:
        page.wait_for_last_poll()
        server.close()
        # These edits came after the last frame, so their renames have not reached the history yet.
        for source, renamed in page.cameras.renamed.items():
            if today and renamed:
                today.rename(source, renamed)
        if reason := editor.store.why_unsaved:
            log.warning("%s So the lines and zones were not saved. They are:\n%s", reason, regions_text(editor.options))
