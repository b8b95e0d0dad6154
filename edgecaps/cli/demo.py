from edgecaps.cli.output import print_json
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.cli.run import described
from edgecaps.config.models import DemoOptions


def demo(options: DemoOptions) -> None:
    """Learn vehicles from real footage, and count them by class in more of it, offline."""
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
