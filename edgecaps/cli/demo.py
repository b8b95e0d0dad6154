from edgecaps.cli.output import print_json
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.cli.run import described
from edgecaps.config.models import DemoOptions


def demo(options: DemoOptions) -> None:
    """Train on built-in footage and count vehicles, offline.

    The demo trains a recognizer and a detector on two clips of a real motorway. It then counts the vehicles by
    class in another 30 seconds, and writes an annotated video.
    """
    from edgecaps.api.demo import run_demo

    keep_freed_memory()
    prepare_opencv()
    figures = run_demo(options)
    if options.as_json:
        print_json(figures)
        return
    for name, kinds in figures["counts"].items():
        print(f"{name}: {described(kinds)}")
    print(
        "Of the vehicles that people marked there, {recall:.0%} were found and {label_accuracy:.0%} of those rightly "
        "named, at {fps:.0f} frames a second on the CPU".format(**figures)
    )
    print(f"Watch {figures['video']}")
