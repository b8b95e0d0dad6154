from pathlib import Path

import numpy as np

from edgecaps.teaching.survey import survey
from edgecaps.teaching.videos import find_videos
from tests.api.test_train_detector import GROUND, scene_at
from tests.runtime.scenes import filmed


def test_the_teacher_is_mostly_shown_frames_in_which_something_moves():
    filmed([GROUND] * 300 + [scene_at(index) for index in range(150)], "-crf 18", fps=15)
    (found,) = survey(find_videos("filmed.mp4"), None, 20)
    assert 18 <= len(found.chosen) <= 20
    assert 0.85 <= np.mean(np.array(found.chosen) >= 300) < 1
    assert max(survey(find_videos(str(Path.cwd())), 100, 20)[0].chosen) < 100


def test_more_videos_than_frames_still_share_out_all_the_frames():
    filmed([scene_at(index) for index in range(10)], "-crf 18", fps=15)
    assert sum(len(one.chosen) for one in survey(find_videos("filmed.mp4") * 12, None, 5)) == 5
