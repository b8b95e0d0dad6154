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
    Flag(
        "The secret that the web page asks for. It is required to serve the page to other machines.",
        envvar="EDGECAPS_TOKEN",
    ),
]


class PageOptions(HistoryOptions, MqttOptions):
    """The options of the live page.

    These options include the history's, because the page shows the history. They also include the MQTT options, because
    the page refuses an edit that Home Assistant would reject.
    """

    serve: Annotated[
        Text | None,
        Flag(
            "Serve a web page at this address, for watching the cameras and drawing lines and zones. It also serves "
            "/metrics and /healthz.",
            "[HOST:]PORT",
        ),
    ] = None
    token: Token = None


def open_page(options: PageOptions, run: Run) -> Iterator["Sink"]:
    if options.serve:
        from edgecaps.live_page.serving import serving

        for feed in run.runner.stats.feeds:
            feed.is_paced = True
        yield run.after_sinks.enter_context(serving(options.serve, options, run))


OUTPUT = OutputKind(PageOptions, open_page, replaces_console=lambda options: options.serve)
