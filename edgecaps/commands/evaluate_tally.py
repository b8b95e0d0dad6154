"""The implementation of `eval` for a video that has a tally of its crossings."""

from contextlib import closing
from pathlib import Path
from typing import Any

from edgecaps.data.formats.tally import read_tally, tally_of
from edgecaps.evaluation.crossings import line_figures
from edgecaps.evaluation.tally import TallyScorer
from edgecaps.live.cameras import build_pipeline
from edgecaps.live.models import Models
from edgecaps.options.cameras import CameraTable
from edgecaps.options.evaluation import EvalOptions
from edgecaps.progress import spinner
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources.parse import video_file


def evaluate_tally(video: Path, camera: CameraTable, options: EvalOptions) -> dict[str, Any]:
    """Scores the counts alone, for a video that has no true boxes."""
    if not camera.lines:
        raise UserError(f"{tally_of(video)} holds crossings, but no line is drawn. Give the lines: --config FILE.toml")
    scorer = open_tally(video, camera, options)
    with Models.of(options.model, options.backend) as models, spinner("Counting") as show:
        pipeline = build_pipeline([camera.model_copy(update={"source": str(video)})], models)
        runner = Runner([video_file(str(video))], pipeline)
        with closing(runner.results(options.last)) as results:
            for result in results:
                scorer.add(result)
                show(f"{result.frame.time:.0f} seconds")
    frames = runner.stats.frames - options.first
    if frames <= 0:
        raise UserError(f"{video} ends before --first {options.first}. Give a lower one.")
    figures = count_figures(scorer, video, camera, options)
    return {"model": str(models.path), "data": options.data, "frames": frames, **figures}


def open_tally(video: Path, camera: CameraTable, options: EvalOptions) -> TallyScorer:
    return TallyScorer(read_tally(tally_of(video), camera.line_names), options.first, camera.ignore_label)


def count_figures(scorer: TallyScorer, video: Path, camera: CameraTable, options: EvalOptions) -> dict[str, Any]:
    if options.last is None:
        scorer.check_length(tally_of(video))
    return {"lines": line_figures(camera.line_names, scorer.counted, scorer.true), "crossings": scorer.figures()}
