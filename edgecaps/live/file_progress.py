"""How far a run of video files has come."""

from collections.abc import Callable
from contextlib import ExitStack

from edgecaps.options.cameras import CameraTable, PipelineOptions, RunOptions
from edgecaps.progress import progress_bar
from edgecaps_runtime.errors import PartialResult, some
from edgecaps_runtime.imaging.images import is_image
from edgecaps_runtime.result import Result
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.parse import file_of
from edgecaps_runtime.sources.video_folder import VideoFolder

STEP_FRAMES = 10


class FileProgress(ExitStack):
    """A sink that shows the share that is done and the time left, if every source's length is known."""

    def __init__(self, runner: Runner, options: PipelineOptions) -> None:
        super().__init__()
        self._runner = runner
        self._options = options
        self._advance: Callable[[int], None] = lambda frames: None
        self._frames = 0

    def write(self, result: Result) -> None:
        self._frames += 1
        if self._frames == 1:  # Only now is it known where a folder goes on.
            self._show()
        if self._frames % STEP_FRAMES == 0:
            self._advance(STEP_FRAMES)

    def _show(self) -> None:
        sources = self._runner.sources
        if any(source.live for source in sources):
            return
        lengths = list(map(_frames_left, sources, self._options.camera_tables()))
        if all(lengths):
            total = min(sum(lengths), self._options.max_frames or sum(lengths))
            self._advance = self.enter_context(progress_bar(some([source.name for source in sources]), total))


def _frames_left(source: Source, camera: CameraTable) -> int:
    from edgecaps_runtime.sources.stamps import read_stamp  # A USB or CSI camera does without PyAV.

    if isinstance(source, VideoFolder):
        return sum(part.stamp.frames for part in source.parts[source.first :])
    file = file_of(camera.source)
    if file and file.is_dir():
        return sum(map(is_image, file.iterdir()))
    return read_stamp(file).frames if file and file.is_file() else 0


def check_finished(runner: Runner, options: RunOptions) -> None:
    for source in runner.sources:
        if not isinstance(source, VideoFolder):
            continue
        if runner.stop.is_set():
            advice = "Run the same command again to go on." if options.history else "With --history, a run can go on."
            place = f"file {max(source.begins, default=0) + 1} of {len(source.parts)}"
            raise PartialResult(f"{source.name} was stopped in {place}. {advice}")
        source.check_whole()
