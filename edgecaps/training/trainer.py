"""The recognizer's training loop."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from edgecaps.model.network import Network
from edgecaps.model.objective import Objective
from edgecaps.options.architecture import Architecture
from edgecaps.options.training import Settings
from edgecaps.progress import progress_bar
from edgecaps.training.augment import augment
from edgecaps.training.batches import Batches, as_images
from edgecaps.training.checkpoint import Tensors, load_tensors, save_tensors
from edgecaps.training.data import TrainingData
from edgecaps.training.distributed import DistributedContext
from edgecaps.training.optimizers import recognizer_optimizers
from edgecaps.training.plateau import periods_to_skip
from edgecaps.training.shrinking import Shrinker
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

REFIT_SHARE, REFIT_RATE = 0.25, 0.5  # of the epochs, and of the learning rate
CHECKPOINT_SECONDS = 3.0  # apart at least, because an epoch of a few images takes less time than a checkpoint


@torch.no_grad()
def scores_of(network: Network, crops: Array) -> Array:
    device = next(network.eval().parameters()).device
    batches = torch.tensor(crops, device=device).split(128)
    return torch.cat([network(as_images(batch))[0] for batch in batches]).cpu().numpy()


class Trainer:
    """Each epoch seeds its RNG from (seed, epoch), so resuming is exact."""

    def __init__(
        self, architecture: Architecture, settings: Settings, data: TrainingData, context: DistributedContext
    ) -> None:
        self.epochs: list[dict[str, Any]] = []  # the figures of each
        self.best_epoch = 0
        self._best: Tensors = {}
        self._architecture = architecture
        self._settings = settings
        self._data = data
        self._context = context
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.objective = Objective(architecture, settings, len(data.classes))
        self.objective.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective.network.head.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        self._batches = Batches(data.hr, data.targets(data.vlr), context.device)
        self._shrinker = Shrinker(settings).to(context.device)
        images = len(data.training)
        if images < 2 * context.size:
            raise UserError(f"{images} images are too few for {context.size} processes. Start fewer.")
        # Batch sizes are evened out, since batch norm cannot learn from a last batch of one image.
        self._steps = min(math.ceil(images / settings.batch_size), images // (2 * context.size))
        self._optimizers = recognizer_optimizers(self.objective, self._steps, context.precision)

    def resume(self, checkpoint: Path) -> None:
        groups, notes = self._context.from_leader(lambda: load_tensors(checkpoint))
        self.objective.load_state_dict(groups["weights"])
        self._optimizers.restore(groups["optimizers"])
        if notes["scaler"]:
            self._optimizers.scaler.load_state_dict(notes["scaler"])
        self._best = groups["best"]
        self.epochs = notes["history"]
        self.best_epoch = notes["best_epoch"]
        log.info("Resuming after epoch %d.", self.epochs[-1]["epoch"] if self.epochs else 0)

    def fit(self, checkpoint: Path | None, *, stops_early: bool = False) -> None:
        """Trains the remaining epochs, and then loads the weights of the best."""
        planned = self._settings.epochs
        done = self.epochs[-1]["epoch"] if self.epochs else 0
        saved_at = 0.0
        model = DistributedDataParallel(self.objective) if self._context.size > 1 else self.objective
        with progress_bar("Training", planned * self._steps, done * self._steps) as advance:
            while done < planned:
                if stops_early and self._data.validation:
                    skipped = periods_to_skip([epoch["val_error"] for epoch in self.epochs], done, planned)
                    advance(skipped * self._steps)
                    done += skipped
                start = time.monotonic()
                figures = {"epoch": done + 1, **self._train_epoch(model, done, advance), **self._validate()}
                self.epochs.append(figures | {"seconds": round(time.monotonic() - start, 2)})
                self._keep_if_best()
                done += 1
                if done % math.ceil(planned / 25) == 0 or done == planned:
                    _log_epoch(figures, planned)
                if checkpoint and self._context.is_leader and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    self._save(checkpoint)
                    saved_at = time.monotonic()
        self.objective.load_state_dict(self._best)

    def refitted(self) -> Objective | None:
        """Returns a copy that is fine-tuned on the held-out images too, if one is due. It saves no checkpoint."""
        settings = self._settings
        images = len(self._data.hr)
        if not settings.refit or len(self._data.training) == images:
            return None
        log.info("Refitting on all %d images. The figures of validation are from before this.", images)
        everything = replace(self._data, training=np.arange(images), validation=self._data.validation[:0])
        epochs = math.ceil(REFIT_SHARE * settings.epochs)
        shorter = settings.model_copy(update={"epochs": epochs, "learning_rate": REFIT_RATE * settings.learning_rate})
        trainer = Trainer(self._architecture, shorter, everything, self._context)
        trainer.objective.load_state_dict(self.objective.state_dict())
        trainer.fit(None)
        return trainer.objective

    def _train_epoch(self, model: torch.nn.Module, epoch: int, advance: Callable[[int], None]) -> dict[str, Any]:
        settings = self._settings
        context = self._context
        rng = np.random.default_rng([settings.seed, epoch])
        batches = np.array_split(rng.permutation(self._data.training), self._steps)
        generator = torch.Generator(context.device).manual_seed(int(rng.integers(2**62)) + context.rank)
        sums: Tensor | int = 0
        model.train()
        # In file order, a batch is read faster if the images are mapped from a file.
        own = self._batches.load([np.sort(batch[context.rank :: context.size]) for batch in batches])
        for step, (images, targets) in enumerate(own):
            images = augment(images, settings, generator)
            losses, right = model(images, self._shrinker(images, rng, generator), targets, context.precision)
            total = torch.stack(list(losses.values())).sum()
            self._optimizers.step(total, epoch * self._steps + step, settings.epochs * self._steps)
            sums = sums + torch.stack([right, *(len(images) * loss.detach() for loss in losses.values())])
            advance(1)
        top1, *means = (context.total(torch.as_tensor(sums)) / len(self._data.training)).tolist()
        if not all(map(math.isfinite, means)):
            raise UserError(f"Training diverged in epoch {epoch + 1}. Lower --learning-rate, or the losses' weights.")
        return {"losses": dict(zip(losses, means, strict=True)), "train_top1": top1}

    def _validate(self) -> dict[str, float | None]:
        if not self._data.validation:
            return {"val_top1": None}
        scores = scores_of(self.objective.network, self._data.validation.crops)
        targets = self._data.targets(self._data.validation)
        is_true = targets[:, None] == np.arange(scores.shape[1])
        # The Brier score moves less by chance than top-1 does, so it shows a plateau sooner.
        brier = float(np.mean(((scores - is_true) ** 2).sum(axis=1)))
        return {"val_top1": float(np.mean(scores.argmax(axis=1) == targets)), "val_error": brier}

    def _keep_if_best(self) -> None:
        """The latest epoch has annealed furthest, so it wins unless it trails the best by more than sampling error."""
        top1 = self.epochs[-1]["val_top1"]
        if top1 is not None:
            highest = max(epoch["val_top1"] for epoch in self.epochs)
            count = len(np.unique(self._data.validation_groups))
            if top1 < highest - max(math.sqrt(highest * (1 - highest) / count), 1.5 / count):
                return
        self.best_epoch = self.epochs[-1]["epoch"]
        self._best = {name: tensor.detach().clone() for name, tensor in self.objective.state_dict().items()}

    def _save(self, checkpoint: Path) -> None:
        groups = {"weights": self.objective.state_dict(), "best": self._best, "optimizers": self._optimizers.tensors()}
        notes = {"history": self.epochs, "best_epoch": self.best_epoch, "scaler": self._optimizers.scaler.state_dict()}
        save_tensors(checkpoint, groups, notes)


def _log_epoch(figures: dict[str, Any], epochs: int) -> None:
    accuracies = f"training {figures['train_top1']:.1%}"
    if figures["val_top1"] is not None:
        accuracies += f", validation {figures['val_top1']:.1%}"
    log.info("Epoch %d/%d: loss %.3f, %s", figures["epoch"], epochs, sum(figures["losses"].values()), accuracies)
