from typing import Any

from edgecaps.cli.output import print_json, print_result, print_table
from edgecaps.config.models import PredictOptions


def predict(options: PredictOptions) -> None:
    """Print the most likely class of each image."""
    from edgecaps.api.predict import predict_files

    print_result(lambda: predict_files(options), print_json if options.as_json else _print_rows)


def _print_rows(rows: list[dict[str, Any]]) -> None:
    print_table(["image", "label", "score"], [[r["image"], r["label"], f"{r['score']:.3f}"] for r in rows], 2)
