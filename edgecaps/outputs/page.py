"""--serve opens the live page."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from edgecaps.config.options import Flag, Text
from edgecaps.outputs.history import HistoryOptions
from edgecaps.outputs.kind import OutputKind, Run
from edgecaps.outputs.mqtt import MqttOptions

if TYPE_CHECKING:
    from edgecaps_runtime.sinks import Sink

Token = Annotated[
    Text | None,
    Flag("The page asks for this secret. It is needed to serve beyond this machine.", envvar="EDGECAPS_TOKEN"),
]


class PageOptions(HistoryOptions, MqttOptions):
    """The page shows the history, and refuses an edit that Home Assistant would reject."""

    serve: Annotated[Text | None, Flag("Serve a live page, /metrics and /healthz.", "[HOST:]PORT")] = None
    token: Token = None


def open_page(options: PageOptions, run: Run) -> Iterator["Sink"]:
    if options.serve:
        from edgecaps.live_page.serving import serving

        for feed in run.runner.stats.feeds:
            feed.is_paced = True
        yield run.after_sinks.enter_context(serving(options.serve, options, run))


OUTPUT = OutputKind(PageOptions, open_page, replaces_console=lambda options: options.serve)
