from edgecaps.cli.output import print_json, print_table
from edgecaps.config.models import PredictOptions


def predict(options: PredictOptions) -> None:
    """Name the likeliest class of each image."""
    from edgecaps.api.predict import predict_files

    rows = predict_files(options)
    if options.as_json:
        print_json(rows)
    else:
        print_table(["image", "label", "score"], [[r["image"], r["label"], f"{r['score']:.3f}"] for r in rows], 2)
