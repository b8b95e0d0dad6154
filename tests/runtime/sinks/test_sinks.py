import fcntl
import json
import re
import resource
import shutil
import signal
import struct
import subprocess
import termios
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from edgecaps import UserError
from edgecaps_runtime.camera import CameraSetup
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.formats.crop_folder import CropFolder
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.sinks import queued
from edgecaps_runtime.sinks.crops import TrackCrops
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.recording import Recording
from edgecaps_runtime.sinks.rotation import OutputFiles
from edgecaps_runtime.types import Change
from tests.helpers import EDGECAPS, free_port, read_events, running, save_image, wait_for
from tests.runtime.scenes import Kept, picture, play


@pytest.fixture
def results():
    return play([picture()] * 8 + [picture((20 + 2 * n, 50, 32 + 2 * n, 62)) for n in range(60)])


def many_frames():
    save_image(Path("frames/0.png"), picture())
    for number in range(1, 5000):
        Path(f"frames/{number}.png").symlink_to("0.png")
    return "frames"


def live(results):
    return [replace(result, frame=replace(result.frame, live=True)) for result in results]


def playable_frames(path):
    video = cv2.VideoCapture(str(path))
    return sum(1 for _ in iter(video.grab, False))


def test_the_events_format(cli, trained, film):
    event = json.loads(cli("run", trained, "--source", film.path, "--events", "-").out.splitlines()[60])
    assert (event["frame"], event["time"], event["source"]) == (60, 2.0, str(film.path))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", event["timestamp"])
    assert event["objects"][0].keys() == {"track", "box", "label", "score", "zones"}


def test_with_no_outputs_names_are_printed_and_nothing_is_stored(cli, trained, film):
    assert re.search(r"track 1 is \d", cli("run", trained, "--source", film.path).out)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_recording_that_plays_and_whole_lines(trained, stop):
    flags = "--source", many_frames(), "--events", "e", "--record", "r.mp4"
    # The tests themselves may run under nohup, whose deafness a child inherits.
    with running(*EDGECAPS, "run", trained, *flags, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as process:
        wait_for(lambda: Path("e").exists() and Path("e").stat().st_size > 2000)
        process.send_signal(stop)
        assert process.wait(30) == 0
    assert 10 < len(read_events("e")) == playable_frames("r.mp4") < 5000


@pytest.mark.full
@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture], phases=[Phase.generate])
@given(st.integers(5000, 40_000), st.floats(0, 0.05), st.sampled_from([".mp4", ".mkv"]))
def test_after_a_kill_at_any_moment_the_recording_plays_and_the_lines_are_whole(trained, written, pause, ending):
    events, video = Path("e"), Path("r").with_suffix(ending)
    events.unlink(missing_ok=True)
    source = "frames" if Path("frames").exists() else many_frames()
    with running(*EDGECAPS, "run", trained, "--source", source, "--events", events, "--record", video):
        wait_for(lambda: events.exists() and events.stat().st_size > written)
        time.sleep(pause)
    assert playable_frames(video) >= max(len(read_events(events)) - 30, 1)


def test_a_recording_is_h264_at_true_speed_and_opens_while_it_is_written(results):
    times = [0.05 * n + 4 * (n > 30) for n in range(len(results))]  # as from a slow camera that was down a while
    recording = Recording([OutputFiles(Path("r.mp4"))])
    for result, moment in zip(results, times, strict=True):
        recording.write(replace(result, frame=replace(result.frame, time=100 + moment)))
    assert playable_frames("r.mp4") >= len(results) - 12
    recording.close()
    with av.open("r.mp4") as video:
        assert (video.streams.video[0].codec.name, video.streams.video[0].format.name) == ("h264", "yuv420p")
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx(times, abs=0.001)


@pytest.mark.parametrize("ending", [".mp4", ".mov", ".mkv", ".avi"])
def test_with_append_nothing_is_replaced(cli, trained, film, ending):
    flags = "--source", film.path, "--append", "--events", "e", "--record", f"r{ending}", "--mot", "t.zip"
    for count in 5, 6, 7:
        cli("run", trained, *flags, "--max-frames", count)
        with Path("e").open("a") as events:
            events.write('{"frame": 9, "ti\0\0' * (count < 7))  # as a power cut leaves it
    assert len(read_events("e")) == 18
    assert playable_frames(f"r{ending}") == 5
    assert [playable_frames(file) for file in sorted(Path().glob(f"r-20*T*Z*{ending}"))] == [6, 7]
    assert len(list(Path().glob("t*.zip"))) == 3


def test_outputs_rotate_by_time_and_lose_no_frame(cli, trained, film):
    cli("run", trained, "--source", film.path, "--events", "e.jsonl", "--record", "r.mp4", "--rotate-minutes", 1 / 60)
    logs, videos = sorted(Path().glob("e-*Z.jsonl")), sorted(Path().glob("r-*Z.mp4"))
    assert {len(logs), len(videos)} <= {5, 6}
    assert [event["frame"] for log in logs for event in read_events(log)] == list(range(130))
    assert sum(map(playable_frames, videos)) == 130


def test_the_disk_budget_holds_over_restarts_and_deletes_only_what_was_written(cli, trained, film):
    foreign = Path("r-20200101T000000Z.mp4")
    foreign.write_bytes(bytes(10**6))
    for _ in range(3):
        cli("run", trained, "--source", film.path, "--events", "e.jsonl", "--record", "r.mp4", "--max-disk-mb", 0.4)
        kept = set(Path().glob("[er]-*")) - {foreign}
        assert 0.1 < sum(file.stat().st_size for file in kept) / 2**20 <= 0.4
    assert sum(playable_frames(file) for file in kept if file.suffix == ".mp4") < 2 * 130
    assert foreign.exists()


def test_a_full_disk_leaves_whole_lines(trained, film):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    command = [*EDGECAPS, "run", trained, "--source", film.path, "--events", "e"]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Error: e stopped early" in done.stderr
    assert len(read_events("e")) > 10


def test_a_recording_is_closed_before_the_disk_fills_and_a_camera_goes_on(results, monkeypatch):
    room = iter([2**40] * 5)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=next(room, 1000)))
    sink = Queued(Recording([OutputFiles(Path("r.mp4"))]), "r.mp4", threading.Event(), needs_picture=True)
    for result in live(results):
        sink.write(result)
    with pytest.raises(UserError, match="No space left"):
        sink.close()
    assert playable_frames("r.mp4") == 5


def test_a_stuck_sink_never_stalls_a_camera(results):
    release = threading.Event()
    kept = Kept(lambda result: release.wait(30))
    sink = Queued(kept, "slow", threading.Event(), needs_picture=True)
    for result in live(results):
        sink.write(result)
    assert len(kept) <= 1
    release.set()
    sink.close()
    assert len(kept) + sink.skipped == len(results)


def test_a_slow_sink_loses_pictures_but_no_change(results):
    release, found = threading.Event(), results[-1].objects[0]
    kept = Kept(lambda result: release.wait(30))
    sink = Queued(kept, "slow", threading.Event(), needs_picture=True)
    for number, result in enumerate(live(results)):
        if number == len(results) - 1:
            release.set()
            wait_for(lambda: len(kept) == queued.PICTURES_WAITING)
        sink.write(replace(result, changes=[Change("changed", found._replace(track=number))]))
    sink.close()
    assert [change.object.track for result in kept for change in result.changes] == list(range(len(results)))


def test_events_that_must_be_dropped_are_counted_and_fail_the_run(results, monkeypatch):
    monkeypatch.setattr(queued, "LIVE_RESULTS_WAITING", 60)
    release = threading.Event()
    sink = Queued(Kept(lambda result: release.wait(30)), "e", threading.Event(), needs_picture=False)
    for result in live(results):
        sink.write(result)
    release.set()
    with pytest.raises(UserError, match="lacks 8 frames"):
        sink.close()


@pytest.mark.full
def test_a_run_stops_though_nobody_reads_its_pipe(trained):
    boxes = [word for left in range(0, 300, 10) for word in ("--box", f"{left},0,{left + 9},9")]
    command = *EDGECAPS, "run", trained, "--source", many_frames(), "--detector", "fixed", *boxes, "--events", "-"
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_for(lambda: struct.unpack("i", fcntl.ioctl(process.stdout, termios.FIONREAD, bytes(4)))[0] > 30_000)
        time.sleep(1)
        process.terminate()
        assert process.wait(30) == 1
        assert b"Standard output did not keep up" in process.stderr.read()


def test_only_frames_in_which_an_object_was_seen_are_saved():
    passing = [picture((20 + 2 * n, 50, 32 + 2 * n, 62)) for n in range(25)]
    sink = TrackCrops(CropFolder(Path("crops"), Framing(), 1), [CameraSetup(MotionDetector())], per_track=100)
    for result in play([picture()] * 8 + passing + [picture()] * 20):
        sink.write(result)
    sink.close()
    assert {cv2.imread(str(file)).max() > 200 for file in Path("crops").rglob("*.png")} == {True}


def test_a_broker_that_is_down_stops_nothing_but_what_it_missed_fails_the_run(cli, trained, film, monkeypatch):
    monkeypatch.setattr("edgecaps_runtime.sinks.mqtt.broker.PATIENCE", 0.5)
    broker = f"mqtt://me:p@ss#1@127.0.0.1:{free_port()}"
    outcome = cli.attempt("run", trained, "--source", film.path, "--mqtt", broker, "--events", "e")
    assert (outcome.code, len(read_events("e"))) == (1, 130)
    assert re.search(r"Error: \d+ messages did not reach the broker", outcome.err)
    assert "is not available" in outcome.err
    assert "ss#1" not in outcome.err
    assert "not a broker's address" in cli.error(
        "run", trained, "--source", film.path, "--mqtt", "mqtt://127.0.0.1/a/#"
    )


@pytest.mark.parametrize("display", ["", ":987"])
def test_show_without_a_display_is_a_message(cli, trained, film, monkeypatch, display):
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert "--serve" in cli.error("run", trained, "--source", film.path, "--show")


def test_serving_beyond_loopback_needs_a_token(cli, trained, film):
    assert "EDGECAPS_TOKEN" in cli.error("run", trained, "--source", film.path, "--serve", "0.0.0.0:0")


@pytest.mark.parametrize(("megabytes", "fewest", "most"), [(1, 4, 6), (0.008, 2, 2)])
def test_saved_crops_are_few_bounded_and_stay_in_their_folder(results, megabytes, fewest, most):
    sink = TrackCrops(CropFolder(Path("crops"), Framing(), megabytes), [CameraSetup(MotionDetector())])
    for result in results:
        sink.write(replace(result, objects=[found._replace(label="../猫") for found in result.objects]))
    sink.close()
    saved = list(Path().rglob("*.png"))
    assert fewest <= len(saved) <= most
    assert {file.parts[:2] for file in saved} == {("crops", "%2E.%2F猫")}
