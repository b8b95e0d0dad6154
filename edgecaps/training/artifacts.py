"""The files that a finished training run writes to its folder."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image

from edgecaps.model.network import Network
from edgecaps.model.objective import Objective
from edgecaps.run_folder.folder import RunFolder
from edgecaps.training import samples
from edgecaps.training.batches import as_images
from edgecaps.training.checkpoint import load_tensors, save_tensors
from edgecaps.training.data import TrainingData
from edgecaps.training.threshold import threshold_of
from edgecaps.training.trainer import Trainer, scores_of
from edgecaps.training.validation import validation_figures, warn_of_weak_classes
from edgecaps_calibration.sets import DEFAULT_COUNT, CropSet
from edgecaps_export.trace import trace
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import without_grey_axis
from edgecaps_runtime.inference.metadata import ModelInfo
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Array

MAX_HELD_OUT, MAX_PLOTTED, RECONSTRUCTIONS, TILE = 5000, 1000, 12, 80


def validate(trainer: Trainer, data: TrainingData) -> dict[str, Any]:
    objective = samples.on_cpu(trainer.objective)
    sizes, shape, judged = objective.settings.sizes, objective.settings.vlr_shape, samples.judged(objective, data)
    outcome = {
        "best_epoch": trainer.best_epoch,
        "labels": data.labels,
        **validation_figures(objective.network, data, sizes, shape),
        "threshold": threshold_of(
            scores_of(objective.network, judged.crops), data.targets(judged), is_guess=not data.validation
        ),
    }
    warn_of_weak_classes(outcome, data, flips=objective.settings.flip)
    return outcome


def finish_run(
    run: RunFolder,
    objective: Objective,
    data: TrainingData,
    history: list[dict[str, Any]],
    outcome: dict[str, Any],
    *,
    is_refitted: bool,
) -> None:
    """Writes all of the run's files, with the model last."""
    objective, sizes, shape = samples.on_cpu(objective), objective.settings.sizes, objective.settings.vlr_shape
    drawn, judged = samples.drawn(objective, data), samples.judged(objective, data)
    data.vlr[drawn[:DEFAULT_COUNT]].at_sizes(sizes, shape).save(run.calibration)
    if data.validation:
        kept = judged[np.random.default_rng(0).permutation(len(judged))[:MAX_HELD_OUT]]
        # Refitting trained on these crops. They are saved without labels, so that nobody can measure accuracy on them.
        if is_refitted:
            CropSet(kept.crops).save(run.refitted)
        else:
            kept.save(run.held_out)
    if objective.decoder is not None:
        shown = drawn[:RECONSTRUCTIONS]
        write_bytes(
            run.reconstructions,
            _reconstructions(objective, data.hr[shown], data.vlr[shown].at_sizes(sizes[:1], shape).crops),
        )
    if objective.settings.head != "linear":
        run.write(run.capsules, _principal_components(objective, judged, data))
    run.write(run.history, {"epochs": history})
    run.write_record(run.read_record() | {"outcome": outcome})
    save_tensors(run.weights, {"weights": objective.state_dict()})
    write_bytes(run.model, trace_run(run, judged.crops).SerializeToString())
    run.checkpoint.unlink(missing_ok=True)


def trace_run(run: RunFolder, crops: Array | None = None) -> onnx.ModelProto:
    """Traces a run's network to ONNX from its architecture and weights alone, whatever settings trained them."""
    record, (groups, _) = run.read_record(), load_tensors(run.weights)
    architecture = run.architecture(record)
    with run.checking_record():
        classes, framing = tuple(record["classes"]), Framing.from_json(record["framing"])
        threshold = record["outcome"]["threshold"]
        info = ModelInfo(
            classes, architecture.head, "fp32", threshold, framing, architecture.smallest_side, architecture.frames
        )
        info = replace(info, has_detector=run.has_detector)
        with torch.random.fork_rng(devices=[]):
            network = Network(architecture, len(classes))
        network.load_state_dict({name: groups["weights"][f"network.{name}"] for name in network.state_dict()})
    return trace(network, architecture.input_shape, info, crops)


@torch.no_grad()
def _reconstructions(objective: Objective, hr: Array, vlr: Array) -> bytes:
    """Returns a PNG of three rows: the HR images, the VLR crops, and the decoder's reconstructions of the crops."""
    sheet, file = Image.new("RGB", (len(hr) * (TILE + 4), 3 * (TILE + 4)), "white"), io.BytesIO()
    for row, pictures in enumerate((hr, vlr, samples.to_pixels(objective.reconstruct(as_images(torch.tensor(vlr)))))):
        for column, pixels in enumerate(pictures):
            picture = Image.fromarray(without_grey_axis(pixels[: len(pixels) // objective.settings.frames]))
            sheet.paste(picture.resize((TILE, TILE), Image.Resampling.NEAREST), (column * (TILE + 4), row * (TILE + 4)))
    sheet.save(file, "PNG")
    return file.getvalue()


@torch.no_grad()
def _principal_components(objective: Objective, crops: CropSet, data: TrainingData) -> dict[str, Any]:
    """Projects each image's capsule onto the first two principal components (Ohta et al., section III).

    The capsule is the embedding (Ohta et al.'s super-capsule) of an arcface head, or the true class's capsule of a
    routing head.
    """
    crops = crops[np.random.default_rng(0).permutation(len(crops))[:MAX_PLOTTED]]
    targets = data.targets(crops)
    capsules = torch.cat(
        [objective.network.classify(part).capsules for part in as_images(torch.tensor(crops.crops)).split(128)]
    )
    vectors = (capsules[np.arange(len(crops)), targets] if capsules.dim() == 3 else capsules).double().numpy()
    vectors -= vectors.mean(axis=0)
    points = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, [-1, -2]]
    return {"points": points.round(3).tolist(), "labels": [data.classes[target] for target in targets]}
