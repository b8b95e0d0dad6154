"""The files that a finished training writes to its run folder."""

from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image

from edgecaps.model.network import Network
from edgecaps.model.objective import Objective
from edgecaps.run_folder.folder import RunFolder
from edgecaps.training.batches import as_images, as_pixels
from edgecaps.training.checkpoint import load_tensors, save_tensors
from edgecaps.training.data import TrainingData
from edgecaps_calibration.sets import DEFAULT_COUNT, CropSet
from edgecaps_export.trace import trace
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import without_grey_axis
from edgecaps_runtime.inference.metadata import ModelInfo
from edgecaps_runtime.system.files import replacing, write_bytes
from edgecaps_runtime.types import Array

MAX_HELD_OUT, MAX_PLOTTED = 5000, 1000
COLUMNS, SIDE, GAP = 12, 80, 4  # of the sheet of reconstructions


def finish_run(
    run: RunFolder, objective: Objective, data: TrainingData, outcome: dict[str, Any], *, is_refitted: bool
) -> None:
    objective = objective.on_cpu()
    settings = objective.settings
    balanced = data.balanced_indices(settings.seed)
    scored = data.scored_crops(settings)
    data.vlr[balanced[:DEFAULT_COUNT]].at_sizes(settings.sizes, settings.vlr_shape).save(run.calibration)
    if data.validation:
        kept = _random_subset(scored, MAX_HELD_OUT)
        if is_refitted:
            # The refit has trained on these crops. Without their labels, nobody can measure accuracy on them.
            CropSet(kept.crops).save(run.refitted)
        else:
            kept.save(run.held_out)
    if objective.decoder is not None:
        with replacing(run.reconstructions) as temporary:
            _reconstructions(objective, data, balanced[:COLUMNS]).save(temporary)
    if settings.head != "linear":
        run.write(run.capsules, _principal_components(objective, data, _random_subset(scored, MAX_PLOTTED)))
    run.write_record(run.read_record() | {"outcome": outcome})
    save_tensors(run.weights, {"weights": objective.state_dict()})
    write_bytes(run.model, trace_run(run, scored.crops).SerializeToString())
    run.checkpoint.unlink(missing_ok=True)


def trace_run(run: RunFolder, crops: Array | None = None) -> onnx.ModelProto:
    """Traces the network to ONNX from its architecture and weights alone, whatever settings trained them."""
    record = run.read_record()
    groups, _ = load_tensors(run.weights)
    architecture = run.architecture(record)
    with run.checking_record():
        classes = tuple(record["classes"])
        framing = Framing.from_json(record["framing"])
        threshold = record["outcome"]["threshold"]
        info = ModelInfo(
            classes, architecture.head, "fp32", threshold, framing, architecture.smallest_side, architecture.frames
        )
        info = replace(info, has_detector=run.has_detector)
        with torch.random.fork_rng(devices=[]):
            network = Network(architecture, len(classes))
        network.load_state_dict({name: groups["weights"][f"network.{name}"] for name in network.state_dict()})
    return trace(network, architecture.input_shape, info, crops)


def _random_subset(crops: CropSet, count: int) -> CropSet:
    return crops[np.random.default_rng(0).permutation(len(crops))[:count]]


@torch.no_grad()
def _reconstructions(objective: Objective, data: TrainingData, shown: Array) -> Image.Image:
    """Returns three rows: the HR images, the smallest crops, and the decoder's reconstructions of those."""
    settings = objective.settings
    vlr = data.vlr[shown].at_sizes(settings.sizes[:1], settings.vlr_shape).crops
    decoded = as_pixels(objective.reconstruct(as_images(torch.tensor(vlr))))
    sheet = Image.new("RGB", (len(shown) * (SIDE + GAP), 3 * (SIDE + GAP)), "white")
    for row, pictures in enumerate((data.hr[shown], vlr, decoded)):
        for column, pixels in enumerate(pictures):
            newest_frame = Image.fromarray(without_grey_axis(pixels[: len(pixels) // settings.frames]))
            corner = column * (SIDE + GAP), row * (SIDE + GAP)
            sheet.paste(newest_frame.resize((SIDE, SIDE), Image.Resampling.NEAREST), corner)
    return sheet


@torch.no_grad()
def _principal_components(objective: Objective, data: TrainingData, crops: CropSet) -> dict[str, Any]:
    """Projects each crop's embedding, or its true class's capsule, onto two components (Ohta et al., section III)."""
    targets = data.targets(crops)
    batches = as_images(torch.tensor(crops.crops)).split(128)
    capsules = torch.cat([objective.network.classify(batch).capsules for batch in batches])
    if capsules.dim() == 3:
        capsules = capsules[np.arange(len(crops)), targets]
    vectors = capsules.double().numpy()
    vectors -= vectors.mean(axis=0)
    points = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, [-1, -2]]
    return {"points": points.round(3).tolist(), "labels": [data.classes[target] for target in targets]}
