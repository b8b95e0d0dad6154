from edgecaps.cli.output import print_json, print_table
from edgecaps.config.report import ForgetOptions


def forget(options: ForgetOptions) -> None:
    """List the runs in a history file, or remove a wrong one."""
    from edgecaps.api.forget import forget_runs

    sources = forget_runs(options)
    if options.as_json:
        print_json(sources)
        return
    columns = "camera", "path", "start", "end"
    rows = ([one["runs"][-1], *(one[name] or "" for name in columns), one["crossings"]] for one in sources)
    print_table(["run", *columns, "crossings"], rows, text_columns=5)
    print("Those were removed." if options.run else "To remove one for good, add: --run NUMBER")
