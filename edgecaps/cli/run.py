from edgecaps.cli.output import print_json
from edgecaps.cli.process import prepare_opencv
from edgecaps.config.live import RunOptions
from edgecaps.progress import console


def run(options: RunOptions) -> None:
    """Recognize in live video or a file. The source defaults to camera 0."""
    from edgecaps.api.run import run_live

    prepare_opencv()
    summary = run_live(options)
    if options.as_json:
        print_json(summary)
    else:
        console.print("{frames} frames at {fps} a second, {dropped} dropped, {tracks} tracks".format(**summary))
