"""The options of `report`."""

from typing import Annotated

from pydantic import Field

from edgecaps.config.options import CommandOptions, File, Flag, Text
from edgecaps.config.times import WrittenMoment


class ReportOptions(CommandOptions):
    history: Annotated[File, Flag("What `run --history` wrote.", "FILE.db", argument=True)]
    interval: Annotated[Text, Flag("The length of a row, as in 15s, 15m, 1h, 1d or 1w.", "LENGTH")] = "15m"
    began: Annotated[WrittenMoment | None, Field(alias="from"), Flag("Default: the first result.", "TIME")] = None
    ended: Annotated[
        WrittenMoment | None, Field(alias="to"), Flag("Not included. Default: the last result.", "TIME")
    ] = None
    timezone: Annotated[Text | None, Flag("As in Europe/Berlin. Default: this machine's.", "ZONE")] = None
    movements: Annotated[bool, Flag("Count tracks by the first line that they crossed and the last.")] = False
    out: Annotated[File | None, Flag("Write a .csv, .xlsx, .html or .json, and print no table.", "FILE")] = None
    overwrite: Annotated[bool, Flag("Drop an --out that exists, which is otherwise renamed with its time.")] = False
