"""Makes the weights that `teach` starts its detector from, out of a clip of the demo. It takes five minutes."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from edgecaps.api.demo import TRAINING
from edgecaps.cli.process import keep_freed_memory, prepare_opencv
from edgecaps.config.training import TrainDetectorOptions
from edgecaps.data.scenes.load import load_scenes
from edgecaps.data.scenes.scene import Scene
from edgecaps.training.checkpoint import save_tensors
from edgecaps.training.detector.trainer import STARTING_WEIGHTS, DetectorTrainer
from edgecaps.training.distributed import distributed_context

STEPS = 6000


def transposed(scene: Scene) -> Scene:
    """Cars on their sides stand in for objects that are taller than wide, or that travel across the picture."""
    pictures = [picture.swapaxes(0, 1).copy() for picture in scene.pictures]
    return replace(scene, pictures=pictures, boxes=scene.boxes[:, [1, 0, 3, 2]], ignored=scene.ignored.T.copy())


def main() -> None:
    keep_freed_memory()
    prepare_opencv()
    with TemporaryDirectory() as folder, distributed_context("cpu") as context:
        scenes = load_scenes(TrainDetectorOptions.parse(data=str(TRAINING / "morning.mp4"), out=folder))
        scenes.training[::2] = map(transposed, scenes.training[::2])
        trainer = DetectorTrainer(scenes, STEPS, 0, context)
        trainer.fit(Path(folder) / "checkpoint", {})
    save_tensors(STARTING_WEIGHTS, {"weights": trainer.network.state_dict()}, {})
    print(trainer.validate())


if __name__ == "__main__":
    main()
