from typing import TYPE_CHECKING

import typer

from edgecaps.cli.output import print_json
from edgecaps.config.live import DoctorOptions

if TYPE_CHECKING:
    from edgecaps.doctor.examine import Finding


def doctor(options: DoctorOptions) -> None:
    """Check that this machine can run edgecaps.

    This checks the installed libraries. With a GPU, it builds and runs a small model in each precision. With --source,
    it tests a camera with every decoder that could open it.
    """
    from edgecaps.doctor.examine import examine

    findings = []
    for finding in examine(options.source):
        findings.append(finding)
        if not options.as_json:
            print_finding(finding)
    is_well = all(finding.status != "problem" for finding in findings)
    if options.as_json:
        print_json({"ok": is_well, "checks": [finding._asdict() for finding in findings]})
    raise typer.Exit(0 if is_well else 1)


def print_finding(finding: "Finding") -> None:
    print(f"{finding.status:8}{finding.name:18}{finding.detail}", flush=True)
    if finding.fix:
        print(f"{'':26}{finding.fix}")
