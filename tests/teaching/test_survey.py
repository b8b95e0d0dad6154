from pathlib import Path

import numpy as np

from edgecaps.teaching.survey import spread, survey
from edgecaps.teaching.videos import find_videos
from tests.commands.test_train_detector import GROUND, scene_at
from tests.runtime.scenes import filmed


def chosen_frames(videos, last, count):
    return spread(survey(videos, last)[0], count, [0.3] * len(videos))


def test_the_teacher_is_mostly_shown_frames_in_which_something_moves():
    filmed([GROUND] * 300 + [scene_at(index) for index in range(150)], "-crf 18", fps=15)
    (chosen,) = chosen_frames(find_videos("filmed.mp4"), None, 20)
    assert 18 <= len(chosen) <= 20
    assert 0.85 <= np.mean(np.array(chosen) >= 300) < 1
    assert max(chosen_frames(find_videos(str(Path.cwd())), 100, 20)[0]) < 100


def test_more_videos_than_frames_still_share_out_all_the_frames():
    filmed([scene_at(index) for index in range(10)], "-crf 18", fps=15)
    assert sum(map(len, chosen_frames(find_videos("filmed.mp4") * 12, None, 5))) == 5
