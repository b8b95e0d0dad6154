from edgecaps.cli.output import print_json
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.config.training import TrainOptions
from edgecaps_runtime.system.machine import is_leader


def train(options: TrainOptions) -> None:
    """Train a model on labelled images, and export it."""
    from edgecaps.api.train import train_model

    keep_freed_memory()
    prepare_opencv()
    trained = train_model(options)
    if not is_leader():
        return
    if options.as_json:
        print_json({"run": str(trained.folder), "model": str(trained.model), **trained.outcome})
        return
    top1, count = trained.outcome["val_top1"], trained.outcome["val_count"]
    print("Not validated" if top1 is None else f"Validation top-1: {top1:.1%} of {count} images")
    print(f"Unknown below a score of {trained.outcome['threshold']:.3f}")
    print(f"Wrote {trained.model}")
