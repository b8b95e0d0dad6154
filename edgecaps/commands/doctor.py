"""`edgecaps doctor`"""

from typing import Annotated

import typer

from edgecaps.commands.printing import print_json
from edgecaps.deploy.doctor.examine import print_finding
from edgecaps.options.base import (
    CommandOptions,
    Flag,
    Several,
    Text,
)

# The type checker only sees the options that all detectors or all file outputs share, so other code cannot depend on a
# particular detector or output.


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
    """This checks the installed libraries. With a GPU, it builds and runs a small model in each precision. With
    --source, it tests a camera with every decoder that could open it.
    """
    from edgecaps.deploy.doctor.examine import examine

    findings = []
    for finding in examine(options.source):
        findings.append(finding)
        if not options.as_json:
            print_finding(finding)
    is_well = all(finding.status != "problem" for finding in findings)
    if options.as_json:
        print_json({"ok": is_well, "checks": [finding._asdict() for finding in findings]})
    raise typer.Exit(0 if is_well else 1)
