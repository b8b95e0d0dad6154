"""The conversion of a video's ground-truth tracks into a folder of unsorted crops, cut as `collect` cuts them."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from edgecaps.data.footage.clips import open_footage
from edgecaps.data.footage.frames import frames_of
from edgecaps.data.footage.linking import linked
from edgecaps.data.load import FOOTAGE_FRAMING
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.imaging.crop_files import UNSORTED
from edgecaps_runtime.imaging.cropping import clip as clip_box

CROPS_PER_TRACK, MIN_FRAMES = 6, 3  # The tracker would not confirm a track of fewer than MIN_FRAMES either.


def cut_true_tracks(footage: Path, out: Path) -> dict[str, str]:
    """Saves crops of each true track, and returns each track's class, which is the most common among its boxes."""
    folder, classes = CropFolder(out, FOOTAGE_FRAMING, 2000), {}
    for number, clip in enumerate(open_footage(footage)):
        truth = truth if (truth := clip.truth()).has_ids else linked(truth)
        tracks, wanted = defaultdict(list), defaultdict(list)
        for index in sorted(truth.frames):
            for true in truth.frames[index]:
                tracks[f"{number}-{true.id}"] += [(index, true)] * true.counts
        for name, boxes in tracks.items():
            if len(boxes) >= MIN_FRAMES:
                classes[name] = Counter(str(true.label) for _, true in boxes).most_common(1)[0][0]
                for at in np.unique(np.linspace(0, len(boxes) - 1, CROPS_PER_TRACK).round().astype(int)):
                    wanted[boxes[at][0]].append((name, boxes[at][1].box))
        for frame in frames_of(clip, truth, max(wanted) + 1):
            for name, box in wanted[frame.index]:
                if inside := clip_box(box, frame.image):
                    folder.save(folder.cut(frame.image, inside), UNSORTED, name, str(frame.index))
    return {name: label for name, label in classes.items() if (out / UNSORTED / name).exists()}
