"""The options of `report` and `forget`."""

from typing import Annotated

from pydantic import Field

from edgecaps.config.options import CommandOptions, File, Flag, Several, Text
from edgecaps.config.times import WrittenMoment


class ReportOptions(CommandOptions):
    history: Annotated[File, Flag("The history file that `edgecaps run --history` wrote.", "FILE.db", argument=True)]
    interval: Annotated[
        Text, Flag("The length of time that each row covers, such as 15s, 15m, 1h, 1d or 1w.", "LENGTH")
    ] = "15m"
    began: Annotated[
        WrittenMoment | None,
        Field(alias="from"),
        Flag("When the report starts, such as 2026-03-14T08:00. Default: the start of the history.", "TIME"),
    ] = None
    ended: Annotated[
        WrittenMoment | None,
        Field(alias="to"),
        Flag("When the report ends. This time itself is not included. Default: the end of the history.", "TIME"),
    ] = None
    timezone: Annotated[
        Text | None,
        Flag("The time zone of the report, such as Europe/Berlin. Default: this machine's time zone.", "ZONE"),
    ] = None
    movements: Annotated[
        bool,
        Flag(
            "Count origin-to-destination movements: each track is counted by the first and the last line that it "
            "crossed."
        ),
    ] = False
    out: Annotated[
        File | None, Flag("Write the report to this .csv, .xlsx, .html or .json file instead of printing it.", "FILE")
    ] = None
    overwrite: Annotated[
        bool, Flag("Replace the --out file if it exists. Otherwise the old file is kept, with a timestamp in its name.")
    ] = False


class ForgetOptions(CommandOptions):
    history: Annotated[File, Flag("The history file that `edgecaps run --history` wrote.", "FILE.db", argument=True)]
    run: Annotated[
        Several[int],
        Flag("Remove this run, with all runs of the same video. Without it, the runs are listed.", "NUMBER"),
    ] = []
