"""Runs the whole pipeline on video, and scores it against true boxes, a tally of crossings, or both."""

import logging
import os
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.data.dataset import classes_of
from edgecaps.data.footage.clips import Clip, has_truth, is_footage, is_video, open_footage
from edgecaps.data.footage.frames import source_of
from edgecaps.data.formats.mot import Truth
from edgecaps.data.formats.tally import read_tally, tally_of
from edgecaps.evaluation.crossings import Crossed, CrossingLog, CrossingScorer, line_figures
from edgecaps.evaluation.moments import MOMENTS, WorstMoments
from edgecaps.evaluation.slices import TimeSlices
from edgecaps.evaluation.statistics import interval
from edgecaps.evaluation.tally import TallyScorer
from edgecaps.evaluation.tracks import ClipScorer, figures_of
from edgecaps.live.cameras import build_pipeline
from edgecaps.live.models import Models
from edgecaps.options.cameras import CameraTable
from edgecaps.options.evaluation import EvalOptions
from edgecaps.progress import progress_bar, spinner
from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.profiling.stats import Stats
from edgecaps_runtime.result import Result
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources import Source
from edgecaps_runtime.sources.parse import parse_source, video_file

log = logging.getLogger(__name__)

Observer = Callable[[Result], None]


def evaluate_footage(path: Path, options: EvalOptions) -> tuple[dict[str, Any], WorstMoments | None, TimeSlices | None]:
    """Returns the figures and, for --report, the frames whose boxes have the most errors and the time slices."""
    cameras = options.each_camera(str(path))
    if options.camera >= len(cameras):
        raise UserError(f"There is no --camera {options.camera}: the config has {len(cameras)}, counted from 0.")
    if options.last is not None and options.first >= options.last:
        raise UserError(f"--first {options.first} is not before --last {options.last}, so no frame would be scored.")
    camera = cameras[options.camera]
    is_recording = path.is_dir() and not is_footage(path)
    clips = open_footage(path) if not is_recording and has_truth(path) else []
    tally_file = Path(f"{os.path.abspath(path)}.counts.csv") if path.is_dir() else tally_of(path)
    slices = TimeSlices(options.first) if options.report and camera.lines and len(clips) <= 1 else None
    worst = WorstMoments(one_a_clip=len(clips) >= MOMENTS) if options.report and clips else None
    tally = None
    if camera.lines and tally_file.is_file() and (is_video(path) or not clips):
        tally = TallyScorer(read_tally(tally_file, camera.line_names), options.first, camera.ignore_label)
    if not (clips or tally or slices):
        if tally_file.is_file():
            raise UserError(f"{tally_file} holds crossings, but no line is drawn. Give the lines: --config FILE.toml")
        raise UserError(
            f"{path} has no truth beside it. To see what its lines count and miss, give --config FILE.toml and "
            f"--report FILE.html. To score them, list the crossings in {tally_file.name}. To score boxes, put "
            f"MOTChallenge truth in {path.stem}.gt.txt, or CVAT's MOT export in {path.stem}.zip."
        )

    with Models.of(options.model, options.backend) as models:
        setup = _Setup(camera, models, options, [one.add for one in (tally, slices) if one])
        if clips:
            figures = _evaluate_boxes(clips, setup, worst, has_tally=bool(tally))
        else:
            figures = _evaluate_counts(path, setup)
    if not figures["frames"]:
        raise UserError(f"{options.data} ends before --first {options.first}. Give a lower one.")
    if tally:
        if options.last is None:
            tally.check_length(tally_file)
        figures |= {"lines": line_figures(camera.lines, tally.log.totals(), tally.true), "crossings": tally.figures()}
    return {"model": str(models.path), "data": options.data, **figures}, worst, slices if "lines" in figures else None


@dataclass(frozen=True)
class _Setup:
    camera: CameraTable
    models: Models
    options: EvalOptions
    observers: list[Observer]  # of every source

    def watch(self, source: Source, observers: list[Observer]) -> Stats:
        """Runs a new pipeline on the source, and shows each result to all observers."""
        runner = Runner([source], build_pipeline([self.camera], self.models))
        with closing(runner.results(self.options.last)) as results:
            for result in results:
                for observe in [*self.observers, *observers]:
                    observe(result)
        return runner.stats


def _evaluate_counts(video: Path, setup: _Setup) -> dict[str, Any]:
    # By its own name, a folder such as 101 would be taken for a camera's index.
    source = parse_source(str(video.absolute())) if video.is_dir() else video_file(str(video))
    crossings = CrossingLog(setup.options.first)
    with spinner("Counting") as show:
        stats = setup.watch(source, [crossings.add, lambda result: show(f"{result.frame.time:.0f} seconds")])
    frames = max(stats.frames - setup.options.first, 0)
    return {"frames": frames, "lines": line_figures(setup.camera.lines, crossings.totals(), None)}


def _evaluate_boxes(clips: list[Clip], setup: _Setup, worst: WorstMoments | None, *, has_tally: bool) -> dict[str, Any]:
    camera = setup.camera
    # All ground truth is read first, so that a malformed row is reported before an hour of video is processed.
    truths = [clip.truth() for clip in clips]
    has_ids = any(truth.frames for truth in truths) and all(truth.has_ids or not truth.frames for truth in truths)
    if camera.lines and not (has_ids or has_tally):
        log.warning("The truth has no ids, so the lines' counts cannot be held to true ones.")
    scorers = []
    crossings = []
    with progress_bar("Scoring", len(clips)) as advance:
        for clip, truth in zip(clips, truths, strict=True):
            if has_ids and camera.lines and not has_tally:
                crossings.append(CrossingScorer(truth, setup.options.first, camera.ignore_label))
            scorers.append(_score(clip, truth, setup, worst, [crossings[-1].add] if crossings else []))
            advance(1)
    totals = [scorer.totals() for scorer in scorers]
    figures = {
        **figures_of(sum(totals, Counter[str]()), has_ids),
        **_naming_interval(scorers),
        "classes": _classes(scorers),
        "clips": [
            {"clip": clip.name, **figures_of(total, truth.has_ids)}
            for clip, truth, total in zip(clips, truths, totals, strict=True)
        ],
    }
    if crossings:
        counted = sum((one.log.totals() for one in crossings), Crossed())
        figures["lines"] = line_figures(camera.lines, counted, sum((one.true for one in crossings), Crossed()))
    if recognizer := setup.models.recognizer:
        foreign = [row["label"] for row in figures["classes"] if row["label"] not in recognizer.classes]
        if foreign:
            log.warning("The model has no class %s: these count as found or missed, but never as named.", some(foreign))
    return figures


def _score(
    clip: Clip, truth: Truth, setup: _Setup, worst: WorstMoments | None, observers: list[Observer]
) -> ClipScorer:
    scorer = ClipScorer(setup.options.loose, truth.has_ids)

    def score(result: Result) -> None:
        if result.frame.index >= setup.options.first:
            errors = scorer.add(truth.frames.get(result.frame.index, []), result.objects)
            if worst:
                worst.add(clip.name, result.frame, errors)

    stats = setup.watch(source_of(clip), [*observers, score])
    clip.check_length(truth, stats.frames + stats.feeds[0].lost, setup.options.last)
    return scorer


def _naming_interval(scorers: list[ClipScorer]) -> dict[str, Any]:
    """The boxes of one true object are not independent, so they are one group. Without ids, a video's boxes are."""
    right = []
    total = []
    for scorer in scorers:
        boxes = scorer.by_object
        for key in {key for key, _ in boxes}:
            right.append(boxes[key, True])
            total.append(boxes[key, True] + boxes[key, False])
    return {"label_accuracy_interval": interval(np.array(right), np.array(total)), "groups": len(total)}


def _classes(scorers: list[ClipScorer]) -> list[dict[str, Any]]:
    totals = sum((scorer.true_labels for scorer in scorers), Counter[str | None]())
    pairs = sum((scorer.pairs for scorer in scorers), Counter[tuple[str | None, str | None]]())
    rows = []
    for label in classes_of(totals):
        given = Counter({found: count for (true, found), count in pairs.items() if true == label})
        right = given.pop(label, 0)
        matched = right + given.total()
        rows.append(
            {
                "label": label,
                "count": totals[label],
                "recall": matched / totals[label],
                "label_accuracy": right / max(matched, 1),
                "taken_for": [{"label": found, "count": count} for found, count in given.most_common(3)],
            }
        )
    return rows
