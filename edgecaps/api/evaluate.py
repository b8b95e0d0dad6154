"""The implementation of `eval`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgecaps.api.protected import check_report
from edgecaps.api.recognizer import Recognizer
from edgecaps.config.live import CameraOptions
from edgecaps.config.models import EvalOptions
from edgecaps.data.dataset import Dataset, classes_of, group_numbers
from edgecaps.data.load import find_footage, load_data
from edgecaps.evaluation.deform import deformed
from edgecaps.evaluation.scoring import score
from edgecaps.evaluation.sizes import shrunk
from edgecaps.evaluation.statistics import mcnemar, open_set
from edgecaps_runtime.errors import UserError, some

log = logging.getLogger(__name__)

_FOR_IMAGES = "vs", "size", "deform", "unknown", "background"
_FOR_FOOTAGE = "first", "last", "loose", "camera", *CameraOptions.model_fields


def evaluate(model: str | Path, data: str | Path, **options: Any) -> dict[str, Any]:
    """Evaluates a model, and returns what `edgecaps eval --json` prints. `options` are the command's flags."""
    return evaluate_model(EvalOptions.parse(model=model, data=data, **options))


def evaluate_model(options: EvalOptions) -> dict[str, Any]:
    check_report(options.report)
    footage = find_footage(Path(options.data), "test")
    idle = _FOR_IMAGES if footage else _FOR_FOOTAGE
    if stray := [name for name in idle if options.was_flag(name)]:
        kind = "video with truth" if footage else "images"
        raise UserError(f"--{stray[0].replace('_', '-')} does not apply to {kind}, as {options.data} is. Leave it out.")
    if footage:
        from edgecaps.api.evaluate_footage import evaluate_footage

        return evaluate_footage(footage, options)
    return _evaluate_images(options)


def _evaluate_images(options: EvalOptions) -> dict[str, Any]:
    data, vs, unknown, report = options.data, options.vs, options.unknown, options.report
    with Recognizer(options.model, options.backend) as recognizer:
        dataset = _of_known_classes(load_data(data, "test", background=options.background), recognizer.classes)
        dataset = deformed(dataset) if options.deform else dataset
        scored = score(recognizer, _sized(dataset, options))
        asked = {"model": str(recognizer.path), "data": str(data), "size": options.size, "deformed": options.deform}
        figures = {**asked, **scored.figures()}
        if vs:
            with Recognizer(vs, options.backend) as other:
                other_right = score(other, replace(dataset, samples=scored.samples)).right
            test = mcnemar(scored.right, other_right, group_numbers(scored.samples))
            figures["vs"] = {"model": str(vs), "top1": float(other_right.mean()), **test}
        strangers = None
        if unknown:
            others = _sized(load_data(unknown, "test", labelled=False), options)
            strangers = score(recognizer, others).best
            figures["unknown"] = open_set(scored.best, strangers, recognizer.info.threshold)
        if report:
            from edgecaps.reports.evaluation import write_evaluation_report

            write_evaluation_report(report, recognizer, scored, figures, strangers)
    return figures


def _sized(dataset: Dataset, options: EvalOptions) -> Dataset:
    return shrunk(dataset, options.size) if options.size else dataset


def _of_known_classes(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    known = set(classes)
    samples = [sample for sample in dataset.samples if sample.label in known]
    foreign = [label for label in classes_of(sample.label for sample in dataset.samples) if label not in known]
    if not samples:
        raise UserError(
            f"The labels of {dataset.name} ({some(foreign)}) are not among the model's ({some(list(classes))}). "
            "Classes are matched by name: rename them, or check the model."
        )
    if foreign:
        left_out = len(dataset.samples) - len(samples)
        log.warning("Left out %d images of classes that the model lacks: %s. See --unknown.", left_out, some(foreign))
    return replace(dataset, samples=samples)
