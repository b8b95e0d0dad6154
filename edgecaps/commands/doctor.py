"""`edgecaps doctor`, which checks that this machine can run edgecaps."""

from typing import Annotated

import typer

from edgecaps.commands.printing import print_json
from edgecaps.deploy.doctor.examine import examine, print_finding
from edgecaps.options.base import CommandOptions, Flag, Several, Text


class DoctorOptions(CommandOptions):
    source: Annotated[
        Several[Text],
        Flag(
            "Also test this camera or file with every decoder that could open it. Write it as for `edgecaps run "
            "--source`.",
            "SOURCE",
        ),
    ] = []


def command(options: DoctorOptions) -> None:
    """The installed libraries are checked. With a GPU, a small model is built and run in each precision. With --source,
    a camera is tested with every decoder that could open it.
    """
    findings = []
    for finding in examine(options.source):
        findings.append(finding)
        if not options.as_json:
            print_finding(finding)
    is_well = all(finding.status != "problem" for finding in findings)
    if options.as_json:
        print_json({"ok": is_well, "checks": [finding._asdict() for finding in findings]})
    raise typer.Exit(0 if is_well else 1)
