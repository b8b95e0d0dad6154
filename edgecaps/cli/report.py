from edgecaps.cli.output import print_json, print_table
from edgecaps.config.report import ReportOptions
from edgecaps.progress import console
from edgecaps_runtime.errors import UserError

MAX_TABLE_LINES = 5000


def report(options: ReportOptions) -> None:
    """Report the counts in a history file.

    The counts are broken down by time interval, line, direction and class. `edgecaps run --history` writes the history
    file.
    """
    from edgecaps.api.report import make_report
    from edgecaps.reports.counts import by_label

    rows, evidence = make_report(options)
    if options.as_json:
        print_json(rows)
    elif options.out:
        print(f"Wrote {len(rows):,} rows to {options.out}")
    else:
        headings, lines = by_label(rows)
        if len(lines) > MAX_TABLE_LINES:
            raise UserError(
                f"{len(lines):,} lines are too many to print. Give --out FILE.csv, a longer --interval or --from."
            )
        print_table(headings, ([*line[:-1], f"{line[-1]:.1%}"] for line in lines), text_columns=4)
    if evidence:
        (console.print if options.as_json else print)(" ".join(evidence))
