import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from edgecaps import UserError
from edgecaps_runtime.detectors.fixed import FixedDetector
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.sinks.recording import Recording
from edgecaps_runtime.sinks.rotation import OutputFiles
from edgecaps_runtime.sources import feeds
from tests.helpers import read_events, save_image, wait_for
from tests.runtime.scenes import Kept, Script, picture, runner_of

ONE_BOX = partial(FixedDetector, [(10, 10, 30, 30)])


@pytest.mark.parametrize("live", [True, False])
def test_a_slow_loop_gets_a_cameras_newest_frame_and_every_frame_of_a_file(live):
    source = Script([picture()] * 12, live=live)
    runner = runner_of([source], ONE_BOX)

    def fall_behind(result):
        wait_for(lambda: not live or runner.stats.feeds[0].problem)  # By then the camera has given all twelve.
        if result.frame.index == 11:
            runner.stop.set()

    kept = Kept(fall_behind)
    summary = runner.run([kept]).summary()
    indices = [result.frame.index for result in kept]
    assert indices[-1] == 11
    assert len(indices) <= 2 if live else indices == list(range(12))
    assert summary["dropped"] == 12 - len(indices)


@pytest.mark.full
def test_after_a_reconnect_at_another_size_all_carries_on():
    def passing(scale):
        frames = [picture()] * 8 + [picture((20 + 2 * n, 50, 30 + 2 * n, 60)) for n in range(15)]
        return [cv2.resize(frame, None, fx=scale, fy=scale) for frame in frames]

    source = Script([*passing(1), None, UserError("down"), *passing(1.5)], live=True, pause=0.03)
    runner, recording = runner_of([source], MotionDetector), Recording([OutputFiles(Path("out.mp4"))])
    kept = Kept(lambda result: result.frame.index == 45 and runner.stop.set())
    stats = runner.run([kept, recording])
    recording.close()
    assert stats.feeds[0].reconnects == 1
    assert {(len(r.frame.image), found.track) for r in kept for found in r.objects} == {(240, 1), (360, 2)}
    assert cv2.VideoCapture("out.mp4").get(cv2.CAP_PROP_FRAME_COUNT) >= len(kept)


@pytest.mark.parametrize(("live", "most"), [(False, None), (False, 3), (True, 1), (True, None)])
def test_a_stream_ends_in_one_result_however_it_stops(live, most):
    runner = runner_of([Script([picture()] * 5, live=live)], ONE_BOX)
    is_stopped = live and not most
    results = []

    def write(result):
        results.append(result)
        if is_stopped:
            runner.stop.set()

    runner.run([SimpleNamespace(write=write)], most)
    *earlier, last = results
    assert not any(result.frame.is_last or result.closing for result in earlier)
    assert (last.frame.is_last, last.changes[-1].kind, last.closing) == (True, "ended", is_stopped)


def test_a_dead_camera_holds_up_no_other_but_alone_is_an_error():
    sources = [Script([], live=True, name="dead"), Script([picture()] * 20)]
    assert runner_of(sources, ONE_BOX).run([], max_frames=20).frames == 20
    with pytest.raises(UserError, match="Cannot open dead"):
        runner_of(sources[:1], ONE_BOX).run([])


def test_a_file_that_fails_on_the_way_holds_up_no_other_but_fails_the_run():
    sources, kept = [Script([picture()] * 3 + [UserError("it broke")]), Script([picture()] * 40)], Kept()
    with pytest.raises(UserError, match="it broke"):
        runner_of(sources, ONE_BOX).run([kept])
    assert len(kept) == 43


@pytest.mark.full
def test_rounds_are_not_reported_while_a_source_is_stuck(monkeypatch):
    monkeypatch.setattr(feeds, "STUCK_SECONDS", 0.3)
    runner, rounds = runner_of([Script([picture()], pause=1.0), Script([picture()] * 8, pause=0.1)], ONE_BOX), []
    results = runner.results(on_round=lambda: rounds.append(runner.stats.frames))
    assert len(list(results)) == 9
    assert rounds[0] == 0
    assert 6 not in rounds


def test_several_sources_share_a_run(cli, trained, film):
    for number in 10, 2, 1:
        save_image(Path(f"frames/{number}.png"), picture()[: 100 + number])
    Path("frames/3.png").touch()
    sources = "--source", film.path, "--source", "frames"
    outcome = cli.attempt(
        "run", trained, *sources, "--detector", "fixed", "--box", "0,0,20,999", "--events", "e", "--record", "r.mp4"
    )
    stills = [event["objects"][0] for event in read_events("e") if event["source"] == "frames"]
    assert "3.png" in outcome.err
    assert outcome.code == 1
    assert len(read_events("e")) == 133
    assert {event["objects"][0]["track"] for event in read_events("e")} == {1, 2, 3, 4}  # a new size starts afresh
    assert [found["box"][3] for found in stills] == [101, 102, 110]
    assert [cv2.VideoCapture(f"r-{n}.mp4").get(cv2.CAP_PROP_FRAME_COUNT) for n in (0, 1)] == [130, 3]


def test_the_time_for_which_a_file_was_read_ahead_is_no_part_of_a_frames_age():
    runner, ends = runner_of([Script([picture()] * 12)], MotionDetector), [0.0]
    for result in runner.results():
        assert result.frame.captured >= ends[-1]
        ends.append(time.monotonic())
    assert len(ends) == 13
