"""Makes the weights that `teach` starts its detector from, out of a clip of the demo. It takes five minutes."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from edgecaps.commands.demo import TRAINING
from edgecaps.commands.process import keep_freed_memory, prepare_opencv
from edgecaps.data.tiles.load import load_tiles
from edgecaps.data.tiles.tile import Tile
from edgecaps.training.checkpoint import save_tensors
from edgecaps.training.detector.trainer import STARTING_WEIGHTS, DetectorTrainer
from edgecaps.training.distributed import distributed_context

STEPS = 6000


def transposed(tile: Tile) -> Tile:
    """Cars on their sides stand in for objects that are taller than wide, or that travel across the picture."""
    pictures = [picture.swapaxes(0, 1).copy() for picture in tile.pictures]
    return replace(tile, pictures=pictures, boxes=tile.boxes[:, [1, 0, 3, 2]], ignored=tile.ignored.T.copy())


def main() -> None:
    keep_freed_memory()
    prepare_opencv()
    with TemporaryDirectory() as folder, distributed_context("cpu") as context:
        tiles = load_tiles(str(TRAINING / "morning.mp4"))
        tiles.training[::2] = map(transposed, tiles.training[::2])
        trainer = DetectorTrainer(tiles, STEPS, 0, context)
        trainer.fit(Path(folder) / "checkpoint", {})
    save_tensors(STARTING_WEIGHTS, {"weights": trainer.network.state_dict()})
    print(trainer.validate())


if __name__ == "__main__":
    main()
