from edgecaps.cli.output import print_json
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.config.models import DemoOptions


def demo(options: DemoOptions) -> None:
    """Train, export and recognize tiny digits in a video, offline."""
    from edgecaps.api.demo import run_demo

    keep_freed_memory()
    prepare_opencv()
    figures = run_demo(options)
    if options.as_json:
        print_json(figures)
        return
    print(f"Held-out digits at 8 pixels: {figures['top1']:.1%} right, {figures['latency_ms']:.2f} ms each in INT8")
    print(
        f"In the video: {figures['objects_right']} of {figures['objects']} objects ended with the right label "
        f"({figures['object_accuracy']:.1%}), at {figures['fps']:.0f} frames a second on the CPU"
    )
    print(f"Watch {figures['video']}")
