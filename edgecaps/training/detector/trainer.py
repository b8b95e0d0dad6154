"""The detector's training loop, which runs in rounds.

Between rounds, it saves a checkpoint and mines hard examples from the detector's mistakes.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgecaps.data.tiles.tile import Tile, TileSet
from edgecaps.evaluation.detections import Judged, best_threshold, judge
from edgecaps.model.detector import DetectorNetwork, detection_loss
from edgecaps.progress import progress_bar
from edgecaps.training.checkpoint import load_tensors, save_tensors
from edgecaps.training.detector.patches import BATCH_PIXELS, Batch, Patches, Place
from edgecaps.training.distributed import DistributedContext
from edgecaps.training.optimizers import Optimizers
from edgecaps.training.plateau import periods_to_skip
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.boxes import centres
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

STARTING_WEIGHTS = Path(__file__).with_name("start.safetensors")  # made by benchmarks/starting_weights.py
ROUNDS, LEARNING_RATE, DECAY = 8, 2e-3, 0.25
VALIDATION_BATCHES = 12
# Hard example mining searches this many pixels of whole scenes for each pixel that the next round trains on.
MINING_RATIO = 1.0
# Detections scoring under MIN_SCORE are dropped.
# A false positive that scores over MIN_HARD_NEGATIVE_SCORE is a hard example.
# So is a true object that scores under MAX_HARD_POSITIVE_SCORE.
MIN_SCORE, MIN_HARD_NEGATIVE_SCORE, MAX_HARD_POSITIVE_SCORE = 0.1, 0.2, 0.3


class DetectorTrainer:
    """The detector's trainer. Each round seeds its RNG from (seed, round), so resuming is exact."""

    def __init__(
        self, tiles: TileSet, steps: int, seed: int, context: DistributedContext, *, stops_early: bool = False
    ) -> None:
        self.steps, self.device, self.rounds_done = steps, context.device, 0
        self._tiles, self._seed, self._patches = tiles, seed, Patches(tiles)
        self._rounds = np.array_split(np.arange(steps), min(ROUNDS, steps))
        self._stops_early, self._validation_losses = stops_early, list[float]()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = DetectorNetwork(motion=tiles.has_motion)
        self.network.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # FP16 is not used, because it needs gradient scaling, which is not worthwhile for a network this small.
        self._precision = context.precision if context.precision == torch.bfloat16 else None
        inner = [layer.weight for layer in self.network.modules() if isinstance(layer, torch.nn.Conv2d)][1:-1]
        self._optimizers = Optimizers(self.network, inner, LEARNING_RATE, DECAY, self._precision)

    def start_from(self, checkpoint: Path) -> None:
        self.network.load_state_dict(load_tensors(checkpoint)[0]["weights"])

    def resume(self, groups: dict[str, dict[str, Tensor]], notes: dict[str, Any]) -> None:
        self.network.load_state_dict(groups["weights"])
        self._optimizers.restore(groups["optimizers"])
        self.rounds_done, self._validation_losses = notes["rounds"], notes.get("losses", [])
        log.info("Resuming after round %d.", self.rounds_done)

    def fit(self, checkpoint: Path, notes: dict[str, Any]) -> None:
        with progress_bar(
            "Training the detector", self.steps, sum(map(len, self._rounds[: self.rounds_done]))
        ) as advance:
            while self.rounds_done < len(self._rounds):
                loss = self._train_round(advance)
                self.rounds_done += 1
                log.info("Round %d/%d: loss %.3f", self.rounds_done, len(self._rounds), loss)
                if self._stops_early:
                    self._validation_losses.append(self._validation_loss())
                    skipped = periods_to_skip(self._validation_losses, self.rounds_done, len(self._rounds))
                    advance(sum(map(len, self._rounds[self.rounds_done :][:skipped])))
                    self.rounds_done += skipped
                groups = {"weights": self.network.state_dict(), "optimizers": self._optimizers.tensors()}
                progress = {"rounds": self.rounds_done, "losses": self._validation_losses}
                save_tensors(checkpoint, groups, notes | progress)

    def validate(self) -> dict[str, float]:
        return best_threshold(map(self._judged, self._tiles.validation))

    def _train_round(self, advance: Callable[[int], None]) -> float:
        steps, total = self._rounds[self.rounds_done].tolist(), torch.zeros((), device=self.device)
        rng = np.random.default_rng([self._seed, self.rounds_done])
        if self.rounds_done:
            self._patches.mistakes = self._mistakes(len(steps), rng)
        self.network.train()
        for step, batch in zip(steps, self._patches.batches(len(steps), rng), strict=True):
            self._optimizers.schedule(step, self.steps)
            (loss := self._loss(batch)).backward()
            for optimizer in self._optimizers.all:
                optimizer.step()
                optimizer.zero_grad()
            total += loss.detach()
            advance(1)
        if not total.isfinite():
            raise UserError("Training diverged. Check the boxes, or try another --seed.")
        return float(total) / len(steps)

    @torch.no_grad()
    def _validation_loss(self) -> float:
        """The patches are the same in each round."""
        self.network.eval()
        patches = Patches(replace(self._tiles, training=self._tiles.validation))
        return fmean(map(float, map(self._loss, patches.batches(VALIDATION_BATCHES, np.random.default_rng(0)))))

    def _loss(self, batch: Batch) -> Tensor:
        pictures, boxes, ignored = map(self._sent, batch)
        with torch.autocast(pictures.device.type, self._precision, enabled=self._precision is not None):
            maps = self.network(*pictures)
        return detection_loss(maps, boxes, ignored)

    def _sent(self, array: Array) -> Tensor:
        tensor, device = torch.from_numpy(array), self.device
        return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)

    @torch.no_grad()
    def _judged(self, tile: Tile) -> Judged:
        maps = self.network.eval()(*(self._sent(picture[None]) for picture in tile.pictures))
        return judge(decode(maps[0].contiguous().cpu().numpy(), MIN_SCORE), tile)

    def _mistakes(self, steps: int, rng: np.random.Generator) -> Sequence[Place]:
        """Returns the places of false positives and missed objects, in a random subset of the training scenes."""
        places, room = [], MINING_RATIO * steps * BATCH_PIXELS
        for number in rng.permutation(len(self._tiles.training)).tolist():
            tile = self._tiles.training[number]
            found, is_right, scores_of_true, _ = self._judged(tile)
            wrong = np.vstack(
                [
                    found.boxes[~is_right & (found.scores > MIN_HARD_NEGATIVE_SCORE)],
                    tile.own_boxes[scores_of_true < MAX_HARD_POSITIVE_SCORE],
                ]
            )
            places += [Place(number, x, y) for x, y in centres(wrong).tolist()]
            if (room := room - tile.ignored.size) < 0:
                break
        return places
