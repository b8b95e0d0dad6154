import typer

from edgecaps.cli import options
from edgecaps.cli.output import print_json


def doctor(as_json: options.Json = False) -> None:
    """Check this machine, and try its GPU in each precision."""
    from edgecaps.doctor.checks import examine

    findings = []
    for finding in examine():
        findings.append(finding)
        if not as_json:
            print(f"{finding.status:8}{finding.name:14}{finding.detail}", flush=True)
            if finding.fix:
                print(f"{'':22}{finding.fix}")
    is_well = all(finding.status != "problem" for finding in findings)
    if as_json:
        print_json({"ok": is_well, "checks": [finding._asdict() for finding in findings]})
    raise typer.Exit(0 if is_well else 1)
