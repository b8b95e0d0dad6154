"""The detector's training loop, which runs in rounds.

Between rounds, it saves a checkpoint and mines hard examples from the detector's mistakes.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgecaps.data.scenes.scene import Scene, Scenes
from edgecaps.evaluation.detections import Judged, best_threshold, judge
from edgecaps.model.detector import DetectorNetwork, detection_loss
from edgecaps.progress import progress_bar
from edgecaps.training.checkpoint import save_tensors
from edgecaps.training.detector.patches import BATCH_PIXELS, Patches, Place
from edgecaps.training.distributed import DistributedContext
from edgecaps.training.optimizers import Optimizers
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.imaging.boxes import centres
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

ROUNDS, LEARNING_RATE, DECAY = 8, 2e-3, 0.25
# Hard example mining searches this many pixels of whole scenes for each pixel that the next round trains on.
MINING_RATIO = 1.0
# Detections scoring under MIN_SCORE are dropped.
# A false positive that scores over MIN_HARD_NEGATIVE_SCORE is a hard example.
# So is a true object that scores under MAX_HARD_POSITIVE_SCORE.
MIN_SCORE, MIN_HARD_NEGATIVE_SCORE, MAX_HARD_POSITIVE_SCORE = 0.1, 0.2, 0.3


class DetectorTrainer:
    """The detector's trainer. Each round seeds its RNG from (seed, round), so resuming is exact."""

    def __init__(self, scenes: Scenes, steps: int, seed: int, context: DistributedContext) -> None:
        self.steps, self.device, self.rounds_done = steps, context.device, 0
        self._scenes, self._seed, self._patches = scenes, seed, Patches(scenes)
        self._rounds = np.array_split(np.arange(steps), min(ROUNDS, steps))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = DetectorNetwork(motion=scenes.has_motion)
        self.network.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # FP16 is not used, because it needs gradient scaling, which is not worthwhile for a network this small.
        self._precision = context.precision if context.precision == torch.bfloat16 else None
        inner = [layer.weight for layer in self.network.modules() if isinstance(layer, torch.nn.Conv2d)][1:-1]
        self._optimizers = Optimizers(self.network, inner, LEARNING_RATE, DECAY, self._precision)

    def resume(self, groups: dict[str, dict[str, Tensor]], notes: dict[str, Any]) -> None:
        self.network.load_state_dict(groups["weights"])
        self._optimizers.restore(groups["optimizers"])
        self.rounds_done = notes["rounds"]
        log.info("Resuming after round %d.", self.rounds_done)

    def fit(self, checkpoint: Path, notes: dict[str, Any]) -> None:
        with progress_bar(
            "Training the detector", self.steps, sum(map(len, self._rounds[: self.rounds_done]))
        ) as advance:
            for own in self._rounds[self.rounds_done :]:
                rng, total = np.random.default_rng([self._seed, self.rounds_done]), torch.zeros((), device=self.device)
                if self.rounds_done:
                    self._patches.mistakes = self._mistakes(len(own), rng)
                self.network.train()
                for step in own.tolist():
                    self._optimizers.schedule(step, self.steps)
                    total += self._step(rng)
                    advance(1)
                if not np.isfinite(loss := float(total) / len(own)):
                    raise UserError("Training diverged. Check the boxes, or try another --seed.")
                self.rounds_done += 1
                log.info("Round %d/%d: loss %.3f", self.rounds_done, len(self._rounds), loss)
                groups = {"weights": self.network.state_dict(), "optimizers": self._optimizers.tensors()}
                save_tensors(checkpoint, groups, notes | {"rounds": self.rounds_done})

    def validate(self) -> dict[str, float]:
        return best_threshold(map(self._judged, self._scenes.validation))

    def _step(self, rng: np.random.Generator) -> Tensor:
        pictures, boxes, ignored = map(self._sent, self._patches.batch(rng))
        with torch.autocast(pictures.device.type, self._precision, enabled=self._precision is not None):
            maps = self.network(*pictures)
        (loss := detection_loss(maps, boxes, ignored)).backward()
        for optimizer in self._optimizers.all:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach()

    def _sent(self, array: Array) -> Tensor:
        tensor, device = torch.from_numpy(array), self.device
        return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)

    @torch.no_grad()
    def _judged(self, scene: Scene) -> Judged:
        maps = self.network.eval()(*(self._sent(picture[None]) for picture in scene.pictures))
        return judge(decode(maps[0].contiguous().cpu().numpy(), MIN_SCORE), scene)

    def _mistakes(self, steps: int, rng: np.random.Generator) -> Sequence[Place]:
        """Returns the places of false positives and missed objects, in a random subset of the training scenes."""
        places, room = [], MINING_RATIO * steps * BATCH_PIXELS
        for number in rng.permutation(len(self._scenes.training)).tolist():
            scene = self._scenes.training[number]
            found, is_right, scores_of_true, _ = self._judged(scene)
            wrong = np.vstack(
                [
                    found.boxes[~is_right & (found.scores > MIN_HARD_NEGATIVE_SCORE)],
                    scene.own_boxes[scores_of_true < MAX_HARD_POSITIVE_SCORE],
                ]
            )
            places += [Place(number, x, y) for x, y in centres(wrong).tolist()]
            if (room := room - scene.ignored.size) < 0:
                break
        return places
