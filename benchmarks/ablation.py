"""The table of docs/accuracy.md on what each rule of the loop earns. Run `benchmarks.counts` first."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any
from unittest.mock import patch

import typer

from benchmarks.counts import MOTION, TAUGHT, WORK, YOLO, cameras_in
from benchmarks.tables import print_table
from edgecaps.commands.process import prepare_opencv
from edgecaps.data.footage.clips import open_footage
from edgecaps.data.footage.frames import read_frames, source_of
from edgecaps.evaluation.tracks import ClipScorer, figures_of
from edgecaps.inference.session import open_session
from edgecaps_runtime.background import estimate as background
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.counting import lines
from edgecaps_runtime.detectors.motion import detector as motion
from edgecaps_runtime.detectors.yolo.detector import YoloDetector
from edgecaps_runtime.pipeline import Pipeline
from edgecaps_runtime.tracking import roles, tracker
from edgecaps_runtime.tracking.labels import LabelPolicy

# Each rule has a module, the name of its constants there, and the values that turn it off.
Switch = tuple[Any, str, Any]
FOR_ALL: dict[str, Switch] = {
    "optical flow": (tracker, "FLOW", {"max_mismatch": -1.0}),
    "flow discounts the background": (tracker, "FLOW", {"background": 255.0}),
    "flow is doubted as it fits worse": (tracker, "FLOW", {"doubt": 0.0}),
    "a fast object turns faster": (tracker, "NOISE", {"turning": 0.0}),
    "a doubtful match must overlap": (tracker, "COSTS", {"min_iou": 0.0}),
    "a confirmed track has the first choice": (tracker, "COSTS", {"tentative": 0.0}),
    "overlap lowers a match's cost": (tracker, "COSTS", {"overlap_reward": 0.0}),
    "a weak track that travels is confirmed": (tracker, "LIFETIME", {"weak_travel": inf}),
    "a tentative track waits while it is followed": (tracker, "LIFETIME", {"followed_memory": 0.0}),
    "a still, faded track ends": (tracker, "LIFETIME", {"faded": 0.0}),
    "an undetected part ends": (tracker, "LIFETIME", {"part_memory": inf}),
    "a duplicate is not counted": (tracker, "PARTS", {"duplicate": inf}),
    "an undetected track is reported": (roles, "RULES", {"coast": 0.0, "bridge": 0.0}),
    "a second box that jumped proves nothing": (tracker, "SIGHTINGS", {"jump": inf}),
    "growth counts as movement": (tracker, "SIGHTINGS", {"growth": inf}),
    "a line's hysteresis": (lines, "HYSTERESIS", 0.0),
}
FOR_MOTION: dict[str, Switch] = {
    "tracks share a blob": (tracker, "MERGING", {"max_merged": 0.0}),
    "noise raises the evidence that a track needs": (tracker, "LIFETIME", {"failure_weight": 0.0}),
    "pieces join their track": (tracker, "PARTS", {"piece": inf}),
    "debris must get away": (tracker, "SCALE", {"smaller": 0.0}),
    "a speck must travel": (tracker, "SCALE", {"speck": 0.0}),
    "dust is not counted": (roles, "RULES", {"dust_life": 0.0}),
    "only a confident track is kept out of the background": (roles, "RULES", {"confidence": 0.0}),
    "what never travels becomes background": (roles, "RULES", {"absorb_after": inf}),
    "ghosts are absorbed": (motion, "SCORING", {"ghost": 0.0}),
    "freshly bare ground starts no track": (motion, "SCORING", {"fresh": 0.0}),
    "shadow blobs are dropped": (motion, "SCORING", {"shade": inf}),
    "shadows are cut from blobs": (motion, "OUTLINING", {"caster": inf}),
    "blobs are split at necks": (motion, "OUTLINING", {"neck": 0.0}),
    "blobs are split at valleys": (motion, "OUTLINING", {"valley": 0.0}),
    "thin ends are cut off": (motion, "OUTLINING", {"end": 0.0}),
    "strokes are joined": (motion, "STROKES", {"glyph": 0.0}),
    "blur is left out of a blob": (motion, "RULES", {"blur": 0.0}),
    "blobs join across empty rows": (motion, "RULES", {"gap": 0}),
    "a new background learns faster": (background, "RULES", {"first_speed": 0.0, "error_gain": 0.0}),
    "still ground is learnt faster": (background, "RULES", {"fast": background.RULES.speed}),
    "the background follows the light": (background, "RULES", {"relight": inf}),
}
# The camera where nothing passes is the longest, so only these rules are run on it.
AGAINST_NOISE = "none", "dust is not counted", "a speck must travel", "noise raises the evidence that a track needs"
SCENES = [*(f"footage/{name}.mp4" for name in ("pets", "highway", "shaking", "tree", "crowd")), "videos/vtest.avi"]
YOLO_SCENES = "footage/pets.mp4", "footage/street.mp4"
SKY, SKY_STEP = "sky/train", 7


@contextmanager
def turned_off(module: Any, name: str, off: Any) -> Iterator[None]:
    rules = getattr(module, name)
    if isinstance(off, dict):
        off = rules._replace(**off) if isinstance(rules, tuple) else dataclasses.replace(rules, **off)
    with patch.object(module, name, off):
        yield


def scene_figures(data: Path, scene: str, *, with_yolo: bool = False) -> dict[str, Any]:
    totals = Counter[str]()
    for clip in open_footage(data / scene)[::SKY_STEP]:
        truth = clip.truth()
        scorer = ClipScorer(scene == SKY, truth.has_ids)
        with ExitStack() as stack:
            detector = motion.MotionDetector()
            if with_yolo:
                session = stack.enter_context(closing(open_session(data / "yolox_nano.onnx", "onnxruntime", 1)))
                detector = YoloDetector(session, "YOLOX-Nano", ["person"], 0.5, None)
            pipeline = Pipeline([CameraSetup(detector, LabelPolicy(["person"]))])
            for frame in read_frames(source_of(clip), inf):
                scorer.add(truth.frames.get(frame.index, []), pipeline.process([frame])[0].objects)
        totals += scorer.totals()
    return figures_of(totals, truth.has_ids)


def row(rule: str, data: Path, work: Path) -> list[str]:
    cameras, cells = cameras_in(data, work), [rule]
    for way in TAUGHT, YOLO, MOTION:
        if way != MOTION and rule in FOR_MOTION:
            cells.append("")
            continue
        scored = [camera.figures(way) for camera in cameras if camera.true]
        errors = sum(figures["missed"] + figures["extra"] for figures in scored)
        cells.append(f"{fmean(figures['f1'] for figures in scored):.2f} ({errors})")
    empty = [camera for camera in cameras if not camera.true and rule in AGAINST_NOISE]
    cells.append(", ".join(str(camera.figures(MOTION)["extra"]) for camera in empty))
    scenes = [scene_figures(data, scene) for scene in [*SCENES, SKY]]
    scenes += [scene_figures(data, scene, with_yolo=True) for scene in YOLO_SCENES]
    return cells + [f"{fmean(one[name] for one in scenes if name in one):.3f}" for name in ("f1", "idf1")]


def main(
    data: Annotated[Path, typer.Argument(help="A folder with cameras/, footage/, videos/, sky/ and yolox_nano.onnx.")],
    words: Annotated[list[str] | None, typer.Argument(help="Turn off only the rules whose names hold these.")] = None,
    work: Path = WORK,
) -> None:
    prepare_opencv()
    rows = []
    for rule, switch in ({"none": None} | FOR_ALL | FOR_MOTION).items():
        if not (words and switch) or any(word in rule for word in words):
            with turned_off(*switch) if switch else nullcontext():
                rows.append(row(rule, data, work))
    print_table("Ablation", ["rule turned off", TAUGHT, YOLO, MOTION, "night_yard", "scenes' F1", "IDF1"], rows)


if __name__ == "__main__":
    typer.run(main)
