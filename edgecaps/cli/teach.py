from edgecaps.cli.output import print_json
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.config.teaching import TeachOptions


def teach(options: TeachOptions) -> None:
    """Train from unlabelled video and a list of classes.

    A large pretrained detector, the teacher, labels the objects in your footage. A small detector and a small
    recognizer are then trained on those labels.
    """
    from edgecaps.api.teach import teach_models

    keep_freed_memory()
    prepare_opencv()
    figures = teach_models(options)
    if options.as_json:
        print_json(figures)
        return
    tracks = ", ".join(f"{name} {count}" for name, count in figures["tracks"].items())
    print(f"Model-labelled tracks: {tracks}; {figures['unsorted']} unclear ones were left out")
    if any((travelling := figures.get("travelling", {})).values()):
        shares = "{wanted:.0%} is of your classes, {others:.0%} is something else, and {unlabelled:.0%} got no label"
        print("Of what travels through the picture,", shares.format(**travelling))
    f1, top1 = figures["agreement"]["f1"], figures["agreement"]["top1"]
    boxes = "not measured" if f1 is None else f"F1 {f1:.2f}"
    names = "not measured, which takes more tracks of two classes" if top1 is None else f"{top1:.0%}"
    print(f"Agreement with the labels on what was held out, which is not accuracy: boxes {boxes}, names {names}")
    print("See what it learnt from in {examples}, and correct that with: edgecaps review {crops}".format(**figures))
    print("Wrote {detector} and {model}. Watch them with: edgecaps run {run} --source VIDEO --show".format(**figures))
