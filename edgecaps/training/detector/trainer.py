"""The detector's training loop. Between its rounds, it saves a checkpoint and mines hard examples."""

import logging
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edgecaps.data.tiles.sheet import sheet_of
from edgecaps.data.tiles.stored import save_tiles
from edgecaps.data.tiles.tile import Tile, TileSet
from edgecaps.evaluation.detections import Judged, best_threshold, judge
from edgecaps.model.detector import DetectorNetwork, detection_loss
from edgecaps.progress import progress_bar
from edgecaps.run_folder.folder import RunFolder
from edgecaps.training.checkpoint import load_tensors, save_tensors
from edgecaps.training.detector.patches import BATCH_PIXELS, Batch, Patches, Place, places_of
from edgecaps.training.distributed import DistributedContext
from edgecaps.training.optimizers import Optimizers, kernels_of
from edgecaps.training.plateau import periods_to_skip
from edgecaps_export.trace import trace_detector
from edgecaps_runtime.detectors.learned.model import DetectorInfo
from edgecaps_runtime.detectors.learned.peaks import decode
from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.files import write_bytes
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

STARTING_WEIGHTS = Path(__file__).with_name("start.safetensors")  # made by benchmarks/starting_weights.py
ROUNDS, LEARNING_RATE, DECAY = 8, 2e-3, 0.25
VALIDATION_BATCHES = 12
MIN_SCORE = 0.1
MIN_HARD_NEGATIVE_SCORE, MAX_HARD_POSITIVE_SCORE = 0.2, 0.3


class DetectorTrainer:
    """Each round seeds its RNG from (seed, round), so resuming is exact."""

    def __init__(
        self,
        tiles: TileSet,
        steps: int,
        seed: int,
        context: DistributedContext,
        starting_weights: Path | None = None,
        *,
        stops_early: bool = False,
    ) -> None:
        self._tiles = tiles
        self._steps = steps
        self._seed = seed
        self._device = context.device
        self._stops_early = stops_early
        self._patches = Patches(tiles.training, pastes=tiles.is_self_taught)
        self._rounds = np.array_split(np.arange(steps), min(ROUNDS, steps))
        self._rounds_done = 0
        self._validation_losses: list[float] = []
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = DetectorNetwork(motion=tiles.has_motion)
        if starting_weights:
            self.network.load_state_dict(load_tensors(starting_weights)[0]["weights"])
        self.network.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # FP16 needs gradient scaling, which is not worthwhile for a network this small.
        self._precision = context.precision if context.precision == torch.bfloat16 else None
        inner = kernels_of(self.network)[1:-1]
        self._optimizers = Optimizers(self.network, inner, LEARNING_RATE, DECAY, self._precision)

    def fit(self, checkpoint: Path, notes: dict[str, Any]) -> None:
        """Resumes from the checkpoint if it exists, trains the remaining rounds, and stores `notes` with each."""
        if checkpoint.exists():
            groups, stored = load_tensors(checkpoint)
            self.network.load_state_dict(groups["weights"])
            self._optimizers.restore(groups["optimizers"])
            self._rounds_done = stored["rounds"]
            self._validation_losses = stored.get("losses", [])
            log.info("Resuming after round %d.", self._rounds_done)
        steps_done = sum(map(len, self._rounds[: self._rounds_done]))
        with progress_bar("Training the detector", self._steps, steps_done) as advance:
            while self._rounds_done < len(self._rounds):
                loss = self._train_round(advance)
                self._rounds_done += 1
                log.info("Round %d/%d: loss %.3f", self._rounds_done, len(self._rounds), loss)
                if self._stops_early:
                    self._validation_losses.append(self._validation_loss())
                    skipped = periods_to_skip(self._validation_losses, self._rounds_done, len(self._rounds))
                    advance(sum(map(len, self._rounds[self._rounds_done :][:skipped])))
                    self._rounds_done += skipped
                groups = {"weights": self.network.state_dict(), "optimizers": self._optimizers.tensors()}
                progress = {"rounds": self._rounds_done, "losses": self._validation_losses}
                save_tensors(checkpoint, groups, notes | progress)

    def validate(self) -> dict[str, float]:
        return best_threshold(map(self._judged, self._tiles.validation))

    def traced(self, threshold: float) -> bytes:
        model = trace_detector(self.network.cpu(), DetectorInfo(threshold), self._tiles.validation[0].pictures)
        content: bytes = model.SerializeToString()
        return content

    def fit_and_write(self, run: RunFolder, notes: dict[str, Any]) -> dict[str, Any]:
        training, validation = self._tiles.training, self._tiles.validation
        sheet = sheet_of(training)
        # An older detector keeps its sheet until the new one is complete.
        if not run.detector.exists():
            write_bytes(run.detector_examples, sheet)
        boxes = sum(len(tile.own_boxes) for tile in training)
        log.info(
            f"Training {run.detector}: {boxes} boxes in {len(training)} tiles (see {run.detector_examples}), "
            f"{len(validation)} more tiles to validate on; {self._steps} steps on {self._device}"
        )
        self.fit(run.detector_checkpoint, notes)
        figures = self.validate()
        model = self.traced(figures["threshold"])
        run.clear_detector_exports()
        save_tiles(run.detector_tiles, self._tiles)
        write_bytes(run.detector_examples, sheet)
        write_bytes(run.detector, model)
        run.detector_checkpoint.unlink()
        return {"held_out": validation is not training, "boxes": boxes} | figures

    def _train_round(self, advance: Callable[[int], None]) -> float:
        steps = self._rounds[self._rounds_done].tolist()
        rng = np.random.default_rng([self._seed, self._rounds_done])
        if self._rounds_done:
            # Mining searches as many pixels as the round trains on.
            self._patches.mistakes = self._mistakes(len(steps) * BATCH_PIXELS, rng)
        self.network.train()
        total = torch.zeros((), device=self._device)
        for step, batch in zip(steps, self._patches.batches(len(steps), rng), strict=True):
            loss = self._loss(batch)
            self._optimizers.step(loss, step, self._steps)
            total += loss.detach()
            advance(1)
        if not total.isfinite():
            raise UserError("Training diverged. Check the boxes, or try another --seed.")
        return float(total) / len(steps)

    @torch.no_grad()
    def _validation_loss(self) -> float:
        self.network.eval()
        patches = Patches(self._tiles.validation, pastes=self._tiles.is_self_taught)
        batches = patches.batches(VALIDATION_BATCHES, np.random.default_rng(0))  # the same in each round
        return fmean(float(self._loss(batch)) for batch in batches)

    def _loss(self, batch: Batch) -> Tensor:
        pictures, boxes, ignored = map(self._on_device, batch)
        with torch.autocast(pictures.device.type, self._precision, enabled=self._precision is not None):
            maps = self.network(*pictures)
        return detection_loss(maps, boxes, ignored)

    def _on_device(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self._device.type == "cpu" else tensor.pin_memory().to(self._device, non_blocking=True)

    @torch.no_grad()
    def _judged(self, tile: Tile) -> Judged:
        maps = self.network.eval()(*(self._on_device(picture[None]) for picture in tile.pictures))
        return judge(decode(maps[0].contiguous().cpu().numpy(), MIN_SCORE), tile)

    def _mistakes(self, pixels: int, rng: np.random.Generator) -> list[Place]:
        """Finds the false positives and the missed objects in about that many `pixels` of random training tiles."""
        places = []
        for number in rng.permutation(len(self._tiles.training)).tolist():
            tile = self._tiles.training[number]
            found, is_right, scores_of_true, _ = self._judged(tile)
            places += places_of(number, found.boxes[~is_right & (found.scores > MIN_HARD_NEGATIVE_SCORE)])
            places += places_of(number, tile.own_boxes[scores_of_true < MAX_HARD_POSITIVE_SCORE])
            pixels -= tile.ignored.size
            if pixels < 0:
                break
        return places
