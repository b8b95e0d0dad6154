"""A run that goes on with a folder of videos where an earlier one was interrupted."""

from edgecaps.options.cameras import CameraTable, RunOptions
from edgecaps.run_folder.search import model_files
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.result import Result
from edgecaps_runtime.sinks import Sink
from edgecaps_runtime.system.files import content_key
from edgecaps_runtime.types import Counts, SavedState


def settings_of(options: RunOptions, camera: CameraTable, pipeline: Pipeline) -> str:
    """Describes all that the counts depend on, apart from the videos."""
    models = model_files(options.model) if options.model or pipeline.recognizer else ()
    keys = [content_key(file) for file in (*models, camera.detector_model) if file and file.is_file()]
    return ascii([keys, [setting for setting in camera if setting[0] != "source"]])


class Handover:
    """Adds to the totals what the history has more at the seam, since the replayed file begins without tracks."""

    def __init__(self, sink: Sink, pipeline: Pipeline, source: int, until: float, saved: SavedState) -> None:
        self._sink = sink
        self._pipeline = pipeline
        self._source = source
        self._until = until
        self._saved = saved
        self._before: Counts | None = None

    def write(self, result: Result) -> None:
        self._sink.write(result)
        if result.frame.source == self._source and result.frame.clock < self._until:
            self._before = result.counts
        elif result.frame.source == self._source and self._before:
            self._pipeline.restore(self._source, SavedState(self._totals(self._before, result.final_counts), {}))
            self._before = None

    def close(self) -> None:
        self._sink.close()

    def _totals(self, before: Counts, final: Counts) -> dict[tuple[str, str, str], float]:
        """The labels of open tracks may still change, so only each direction's sum is compared."""
        totals = {}
        for name, kind in {key[:2] for key in self._saved.totals if key[1] != "seconds" and key[0] in before}:
            saved = {key[2]: count for key, count in self._saved.totals.items() if key[:2] == (name, kind)}
            shown = before[name].get(kind, {})
            label = max(saved, key=lambda label: saved[label] - shown.get(label, 0))
            if missed := sum(saved.values()) - sum(shown.values()):
                totals[name, kind, label] = max(final[name].get(kind, {}).get(label, 0) + missed, 0)
        return totals
