"""Runs the whole pipeline on video, and scores it against true boxes, a tally of crossings, or both."""

import logging
import os
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from edgecaps.data.dataset import classes_of
from edgecaps.data.footage.clips import Clip, has_truth, is_footage, is_video, open_footage
from edgecaps.data.footage.frames import source_of
from edgecaps.data.formats.mot import Truth
from edgecaps.data.formats.tally import read_tally, tally_of
from edgecaps.evaluation.crossings import Crossed, CrossingScorer, line_figures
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
from edgecaps_runtime.runner import Runner
from edgecaps_runtime.sources.parse import parse_source, video_file

log = logging.getLogger(__name__)


def evaluate_footage(path: Path, options: EvalOptions) -> tuple[dict[str, Any], WorstMoments | None, TimeSlices | None]:
    """Returns the figures and, for --report, the frames whose boxes have the most errors and the time slices."""
    cameras = options.each_camera(str(path))
    if options.camera >= len(cameras):
        raise UserError(f"There is no --camera {options.camera}: the config has {len(cameras)}, counted from 0.")
    if options.last is not None and options.first >= options.last:
        raise UserError(f"--first {options.first} is not before --last {options.last}, so no frame would be scored.")
    camera = cameras[options.camera]
    is_recording = path.is_dir() and not is_footage(path)
    has_tally = (is_recording or is_video(path)) and _tally_of(path).is_file()
    slices = TimeSlices(options.first) if options.report and camera.lines else None
    if is_recording or not has_truth(path):
        return _evaluate_counts(path, camera, options, slices), None, slices
    clips = open_footage(path)
    slices = slices if len(clips) == 1 else None
    worst = WorstMoments(one_a_clip=len(clips) >= MOMENTS) if options.report else None
    tally = _open_tally(path, camera, options) if has_tally and camera.lines else None
    figures = _evaluate_boxes(clips, camera, options, worst, tally, slices)
    if tally:
        figures |= _tally_figures(tally, path, camera, options)
    return figures, worst, slices if "lines" in figures else None


def _tally_of(video: Path) -> Path:
    return Path(f"{os.path.abspath(video)}.counts.csv") if video.is_dir() else tally_of(video)


def _evaluate_counts(
    video: Path, camera: CameraTable, options: EvalOptions, slices: TimeSlices | None
) -> dict[str, Any]:
    has_tally = _tally_of(video).is_file()
    if not (has_tally or slices):
        raise UserError(
            f"{video} has no truth beside it. To see what its lines count and miss, give --config FILE.toml and "
            f"--report FILE.html. To score them, list the crossings in {_tally_of(video).name}. To score boxes, put "
            f"MOTChallenge truth in {video.stem}.gt.txt, or CVAT's MOT export in {video.stem}.zip."
        )
    if not camera.lines:
        raise UserError(f"{_tally_of(video)} holds crossings, but no line is drawn. Give the lines: --config FILE.toml")
    tally = _open_tally(video, camera, options) if has_tally else TallyScorer([], options.first, [])
    # By its own name, a folder such as 101 would be taken for a camera's index.
    source = parse_source(str(video.absolute())) if video.is_dir() else video_file(str(video))
    with Models.of(options.model, options.backend) as models, spinner("Counting") as show:
        pipeline = build_pipeline([camera], models)
        runner = Runner([source], pipeline)
        with closing(runner.results(options.last)) as results:
            for result in results:
                tally.add(result)
                if slices:
                    slices.add(result)
                show(f"{result.frame.time:.0f} seconds")
    frames = runner.stats.frames - options.first
    if frames <= 0:
        raise UserError(f"{video} ends before --first {options.first}. Give a lower one.")
    counts = {"lines": line_figures(camera.lines, tally.counted, None)}
    figures = _tally_figures(tally, video, camera, options) if has_tally else counts
    return {"model": str(models.path), "data": options.data, "frames": frames, **figures}


def _open_tally(video: Path, camera: CameraTable, options: EvalOptions) -> TallyScorer:
    return TallyScorer(read_tally(_tally_of(video), camera.line_names), options.first, camera.ignore_label)


def _tally_figures(tally: TallyScorer, video: Path, camera: CameraTable, options: EvalOptions) -> dict[str, Any]:
    if options.last is None:
        tally.check_length(_tally_of(video))
    return {"lines": line_figures(camera.lines, tally.counted, tally.true), "crossings": tally.figures()}


def _evaluate_boxes(
    clips: list[Clip],
    camera: CameraTable,
    options: EvalOptions,
    worst: WorstMoments | None,
    tally: TallyScorer | None,
    slices: TimeSlices | None,
) -> dict[str, Any]:
    with Models.of(options.model, options.backend) as models:
        # All ground truth is read first, so that a malformed row is reported before an hour of video is processed.
        truths = [clip.truth() for clip in clips]
        has_ids = any(truth.frames for truth in truths) and all(truth.has_ids or not truth.frames for truth in truths)
        if camera.lines and not (has_ids or tally):
            log.warning("The truth has no ids, so the lines' counts cannot be held to true ones.")
        scorers = []
        crossings: list[CrossingScorer] = []
        with progress_bar("Scoring", len(clips)) as advance:
            for clip, truth in zip(clips, truths, strict=True):
                if has_ids and camera.lines and not tally:
                    crossings.append(CrossingScorer(truth, options.first, camera.ignore_label))
                counter = crossings[-1] if crossings else tally
                scorers.append(_score(clip, truth, camera, models, options, worst, [counter, slices]))
                advance(1)
    totals = [scorer.totals() for scorer in scorers]
    if not any(total["frames"] for total in totals):
        raise UserError(f"{options.data} ends before --first {options.first}. Give a lower one.")
    figures = {
        "model": str(models.path),
        "data": options.data,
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
    if models.recognizer:
        foreign = [row["label"] for row in figures["classes"] if row["label"] not in models.recognizer.classes]
        if foreign:
            log.warning("The model has no class %s: these count as found or missed, but never as named.", some(foreign))
    return figures


def _score(
    clip: Clip,
    truth: Truth,
    camera: CameraTable,
    models: Models,
    options: EvalOptions,
    worst: WorstMoments | None,
    others: list[CrossingScorer | TallyScorer | TimeSlices | None],
) -> ClipScorer:
    scorer = ClipScorer(options.loose, truth.has_ids)
    runner = Runner([source_of(clip)], build_pipeline([camera], models))
    with closing(runner.results(options.last)) as results:
        for result in results:
            for other in filter(None, others):
                other.add(result)
            if result.frame.index >= options.first:
                errors = scorer.add(truth.frames.get(result.frame.index, []), result.objects)
                if worst:
                    worst.add(clip.name, result.frame, errors)
    clip.check_length(truth, runner.stats.frames + runner.stats.feeds[0].lost, options.last)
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
