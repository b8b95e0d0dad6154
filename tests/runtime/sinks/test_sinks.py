import json
import re
import resource
import shutil
import signal
import subprocess
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from edgecaps import UserError
from edgecaps_runtime.inference.metadata import Framing
from edgecaps_runtime.sinks.crops import CropFolder, TrackCrops
from edgecaps_runtime.sinks.queued import Queued
from edgecaps_runtime.sinks.recording import Recording
from tests.helpers import EDGECAPS, free_port, read_events, running, save_image, wait_for
from tests.runtime.scenes import Kept, picture, play


@pytest.fixture
def results():
    return play([picture()] * 8 + [picture((20 + 2 * n, 50, 32 + 2 * n, 62)) for n in range(60)])


def playable_frames(path):
    video = cv2.VideoCapture(str(path))
    return sum(1 for _ in iter(video.grab, False))


def test_the_events_format(cli, trained, film):
    event = json.loads(cli("run", trained, "--source", film.path, "--events", "-").out.splitlines()[60])
    assert (event["frame"], event["time"], event["source"]) == (60, 2.0, str(film.path))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", event["timestamp"])
    assert event["objects"][0].keys() == {"track", "box", "label", "score"}


def test_with_no_outputs_names_are_printed_and_nothing_is_stored(cli, trained, film):
    assert re.search(r"track 1 is \d", cli("run", trained, "--source", film.path).out)
    assert not list(Path().iterdir())


def test_events_replace_or_append_and_never_overwrite_a_source(cli, trained, film):
    for flags, lines in ([], 5), (["--append"], 10), ([], 5):
        cli("run", trained, "--source", film.path, "--max-frames", 5, "--events", "e", *flags)
        assert len(read_events("e")) == lines
    assert "would be overwritten" in cli.error("run", trained, "--source", film.path, "--record", film.path)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_recording_that_plays_and_whole_lines(trained, stop):
    save_image(Path("frames/0.png"), picture())
    for number in range(1, 5000):
        Path(f"frames/{number}.png").symlink_to("0.png")
    with running(*EDGECAPS, "run", trained, "--source", "frames", "--events", "e", "--record", "r.mp4") as process:
        wait_for(lambda: Path("e").exists() and Path("e").stat().st_size > 2000)
        process.send_signal(stop)
        assert process.wait(30) == 0
    assert 10 < len(read_events("e")) == playable_frames("r.mp4") < 5000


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
    sink = Queued(Recording([Path("r.mp4")]), "r.mp4", live=True, needs_picture=True)
    for result in results:
        sink.write(result)
    with pytest.raises(UserError, match="No space left"):
        sink.close()
    assert playable_frames("r.mp4") == 5


def test_a_stuck_sink_never_stalls_a_camera(results):
    release = threading.Event()
    kept = Kept(lambda result: release.wait(30))
    sink = Queued(kept, "slow", live=True, needs_picture=True)
    for result in results:
        sink.write(result)
    assert len(kept) <= 1
    release.set()
    sink.close()
    assert len(kept) + sink.skipped == len(results)


def test_a_broker_that_is_down_stops_nothing(cli, trained, film):
    outcome = cli(
        "run", trained, "--source", film.path, "--mqtt", f"mqtt://me:p@ss#1@127.0.0.1:{free_port()}", "--json"
    )
    assert json.loads(outcome.out)["frames"] == 130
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
    sink = TrackCrops(CropFolder(Path("crops"), Framing(), megabytes))
    for result in results:
        sink.write(replace(result, objects=[found._replace(label="../猫") for found in result.objects]))
    sink.close()
    saved = list(Path().rglob("*.png"))
    assert fewest <= len(saved) <= most
    assert {file.parts[:2] for file in saved} == {("crops", "%2E.%2F猫")}
