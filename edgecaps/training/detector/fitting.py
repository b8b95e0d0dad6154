"""A detector's training to its end, and the files that it leaves."""

import logging
from typing import Any

from edgecaps.data.tiles.sheet import sheet_of
from edgecaps.data.tiles.stored import save_tiles
from edgecaps.data.tiles.tile import TileSet
from edgecaps.run_folder.folder import RunFolder
from edgecaps.training.detector.trainer import DetectorTrainer
from edgecaps_export.trace import trace_detector
from edgecaps_runtime.detectors.learned.model import DetectorInfo
from edgecaps_runtime.system.files import write_bytes

log = logging.getLogger(__name__)


def fit_detector(trainer: DetectorTrainer, tiles: TileSet, run: RunFolder, notes: dict[str, Any]) -> dict[str, Any]:
    """Runs the remaining training steps, stores `notes` in each checkpoint, and writes the detector's files."""
    # An existing detector keeps its contact sheet of training examples until the new detector is complete.
    if not run.detector.exists():
        write_bytes(run.detector_examples, sheet_of(tiles.training))
    boxes = sum(len(tile.own_boxes) for tile in tiles.training)
    log.info(
        "Training %s: %d boxes in %d scenes (see %s), %d more scenes to validate on; %d steps on %s",
        *(run.detector, boxes, len(tiles.training), run.detector_examples, len(tiles.validation)),
        *(trainer.steps, trainer.device),
    )
    trainer.fit(run.detector_checkpoint, notes)
    figures = trainer.validate()
    model = trace_detector(trainer.network.cpu(), DetectorInfo(figures["threshold"]), tiles.validation[0].pictures)
    run.clear_detector_exports()
    save_tiles(run.detector_tiles, tiles)
    write_bytes(run.detector_examples, sheet_of(tiles.training))
    write_bytes(run.detector, model.SerializeToString())
    run.detector_checkpoint.unlink()
    return {"held_out": tiles.validation is not tiles.training, "boxes": boxes} | figures
