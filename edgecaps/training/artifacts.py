"""What a finished run leaves in its folder."""

import io
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image

from edgecaps.model.network import Network
from edgecaps.model.objective import Objective
from edgecaps.model.resampling import Resize
from edgecaps.run_folder import RunFolder
from edgecaps.training.augment import augment
from edgecaps.training.batches import as_images
from edgecaps.training.checkpoint import load_tensors, save_tensors
from edgecaps.training.data import TrainingData
from edgecaps.training.trainer import Trainer, scores_of
from edgecaps.training.validation import validation_figures, warn_of_weak_classes
from edgecaps_calibration.sets import DEFAULT_COUNT, CropSet, balanced_order
from edgecaps_export.trace import trace
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.imaging.images import without_grey_axis
from edgecaps_runtime.inference.metadata import ModelInfo
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Array

KNOWN_ACCEPTED = 0.95
MOST_HELD_OUT, MOST_PLOTTED, RECONSTRUCTIONS, TILE = 5000, 1000, 12, 80
CPU = torch.device("cpu")


def validate(trainer: Trainer, data: TrainingData) -> dict[str, Any]:
    objective = _on_cpu(trainer.objective)
    sizes, shape, judged = objective.settings.sizes, objective.settings.vlr_shape, _judged(objective, data)
    outcome = {
        "best_epoch": trainer.best_epoch,
        **validation_figures(objective.network, data, sizes, shape),
        "threshold": _threshold(
            scores_of(objective.network, judged.crops), data.targets(judged), is_guess=not data.validation
        ),
    }
    warn_of_weak_classes(outcome, data, flips=objective.settings.flip)
    return outcome


def finish_run(
    run: RunFolder, objective: Objective, data: TrainingData, history: list[dict[str, Any]], outcome: dict[str, Any]
) -> None:
    """Write everything, the model last."""
    objective, sizes, shape = _on_cpu(objective), objective.settings.sizes, objective.settings.vlr_shape
    drawn, judged = _drawn(objective, data), _judged(objective, data)
    data.vlr[drawn[:DEFAULT_COUNT]].at_sizes(sizes, shape).save(run.calibration)
    if data.validation:
        judged[np.random.default_rng(0).permutation(len(judged))[:MOST_HELD_OUT]].save(run.held_out)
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


def _on_cpu(objective: Objective) -> Objective:
    objective.to(CPU, memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return objective.eval()


def _drawn(objective: Objective, data: TrainingData) -> Array:
    return np.asarray(data.training[balanced_order(data.targets(data.vlr)[data.training], objective.settings.seed)])


def _judged(objective: Objective, data: TrainingData) -> CropSet:
    crops = data.validation or _jittered(objective, data, np.resize(_drawn(objective, data), DEFAULT_COUNT))
    return crops.at_sizes(objective.settings.sizes, objective.settings.vlr_shape)


def trace_run(run: RunFolder, crops: Array | None = None) -> onnx.ModelProto:
    """From the architecture and the weights alone, whatever settings trained them."""
    record, (groups, _) = run.read_record(), load_tensors(run.weights)
    architecture = run.architecture(record)
    with run.checking_record():
        classes, framing = tuple(record["classes"]), Framing.from_json(record["framing"])
        threshold = record["outcome"]["threshold"]
        info = ModelInfo(
            classes, architecture.head, "fp32", threshold, framing, architecture.smallest_side, architecture.frames
        )
        with torch.random.fork_rng(devices=[]):
            network = Network(architecture, len(classes))
        network.load_state_dict({name: groups["weights"][f"network.{name}"] for name in network.state_dict()})
    return trace(network, architecture.input_shape, info, crops)


def _threshold(scores: Array, targets: Array, *, is_guess: bool) -> float:
    """The score that 95% of the rightly recognized images reach."""
    is_right = scores.argmax(axis=1) == targets
    best = scores.max(axis=1)
    threshold = float(np.quantile(best[is_right] if is_right.any() else best, 1 - KNOWN_ACCEPTED, method="lower"))
    if is_guess:  # images that were trained on score higher than new ones will
        threshold = (threshold + float(np.median(scores.mean(axis=1)))) / 2
    return round(threshold, 4)


def _jittered(objective: Objective, data: TrainingData, chosen: Array) -> CropSet:
    settings = objective.settings
    images = augment(as_images(torch.tensor(data.hr[chosen])), settings, torch.Generator().manual_seed(0))
    shrink = Resize(settings.hr, settings.vlr.largest, settings.frames, eight_bit=True)
    return CropSet(_to_pixels(shrink(images)), data.vlr[chosen].labels)


def _to_pixels(images: torch.Tensor) -> Array:
    return (images.permute(0, 2, 3, 1) * 255).round().byte().numpy()


@torch.no_grad()
def _reconstructions(objective: Objective, hr: Array, vlr: Array) -> bytes:
    """A PNG of three rows: HR, VLR, and what the decoder makes of the VLR."""
    sheet, file = Image.new("RGB", (len(hr) * (TILE + 4), 3 * (TILE + 4)), "white"), io.BytesIO()
    for row, pictures in enumerate((hr, vlr, _to_pixels(objective.reconstruct(as_images(torch.tensor(vlr)))))):
        for column, pixels in enumerate(pictures):
            picture = Image.fromarray(without_grey_axis(pixels[: len(pixels) // objective.settings.frames]))
            sheet.paste(picture.resize((TILE, TILE), Image.Resampling.NEAREST), (column * (TILE + 4), row * (TILE + 4)))
    sheet.save(file, "PNG")
    return file.getvalue()


@torch.no_grad()
def _principal_components(objective: Objective, crops: CropSet, data: TrainingData) -> dict[str, Any]:
    """Each image's super-capsule, or its true class's capsule, in two dimensions (Ohta et al., section III)."""
    crops = crops[np.random.default_rng(0).permutation(len(crops))[:MOST_PLOTTED]]
    targets = data.targets(crops)
    capsules = torch.cat(
        [objective.network.classify(part).capsules for part in as_images(torch.tensor(crops.crops)).split(128)]
    )
    vectors = (capsules[np.arange(len(crops)), targets] if capsules.dim() == 3 else capsules).double().numpy()
    vectors -= vectors.mean(axis=0)
    points = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, [-1, -2]]
    return {"points": points.round(3).tolist(), "labels": [data.classes[target] for target in targets]}
