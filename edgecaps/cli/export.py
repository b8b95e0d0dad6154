from dataclasses import asdict
from typing import TYPE_CHECKING

from edgecaps.cli.output import percent, print_json, print_table
from edgecaps.config.models import ExportOptions

if TYPE_CHECKING:
    from edgecaps.api.export import Exported
    from edgecaps_export.gate import Row


def export(options: ExportOptions) -> None:
    """Write a model in FP32, FP16 or INT8, and build its engine."""
    from edgecaps.api.export import export_model
    from edgecaps_export.convert import GateFailed

    try:
        exported = export_model(options, None if options.as_json else _print_written)
    except GateFailed as failure:
        if not options.as_json:
            _print_rows(failure.rows)
        raise
    if options.as_json:
        files = {"model": str(exported.model), "engine": exported.engine and str(exported.engine)}
        print_json(files | {"held_out": exported.held_out, "gate": [asdict(row) for row in exported.rows]})
    elif exported.engine:
        print(f"Built {exported.engine}")


def _print_written(exported: "Exported") -> None:
    if not exported.rows:
        print(f"Wrote {exported.model}. Its accuracy was not checked.")
        return
    _print_rows(exported.rows)
    if not exported.held_out:
        print("Accuracy was not checked, only the numbers: there are no held-out crops. Give some with --val DATA.")
    elif exported.rows[0].top1 is None:
        print(f"Judged by agreement, on {exported.held_out} held-out crops without labels.")
    else:
        print(f"Judged on {exported.held_out} held-out crops.")
    print(f"Wrote {exported.model}")


def _print_rows(rows: list["Row"]) -> None:
    print_table(
        ["model", "size", "top-1", "agreement", "score error", "gate"],
        [
            [r.name, f"{r.size / 1024:,.0f} KB", percent(r.top1), percent(r.agreement), f"{r.error:.1e}", verdict]
            for r in rows
            for verdict in ["passed" if r.passed else "FAILED"]
        ],
    )
