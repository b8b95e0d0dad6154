"""A run that goes on with a folder of videos where an earlier one was interrupted."""

from dataclasses import dataclass

from edgecaps.options.cameras import CameraTable, RunOptions
from edgecaps.run_folder.search import model_files
from edgecaps_runtime.camera import Camera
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


@dataclass
class Handover(Sink):
    """Adds to the totals what the history has more at the seam, since the replayed file begins without tracks."""

    camera: Camera
    source: int
    until: float
    saved: SavedState
    _before: Counts | None = None

    def write(self, result: Result) -> None:
        if result.frame.source == self.source and result.frame.clock < self.until:
            self._before = result.counts
        elif result.frame.source == self.source and self._before:
            self.camera.restore(SavedState(self._totals(self._before, result.final_counts), {}))
            self._before = None

    def _totals(self, before: Counts, final: Counts) -> dict[tuple[str, str, str], float]:
        """The labels of open tracks may still change, so only each direction's sum is compared."""
        totals = {}
        for name, kind in {key[:2] for key in self.saved.totals if key[1] != "seconds" and key[0] in before}:
            saved = {key[2]: count for key, count in self.saved.totals.items() if key[:2] == (name, kind)}
            shown = before[name].get(kind, {})
            label = max(saved, key=lambda label: saved[label] - shown.get(label, 0))
            if missed := sum(saved.values()) - sum(shown.values()):
                totals[name, kind, label] = max(final[name].get(kind, {}).get(label, 0) + missed, 0)
        return totals
