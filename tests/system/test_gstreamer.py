"""The Jetson's routes, on its Python and OpenCV versions, with real GStreamer and software for NVIDIA's elements."""

import json
import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest

from edgecaps_runtime.sources.capture import first_frame
from edgecaps_runtime.sources.gstreamer import pipelines
from edgecaps_runtime.sources.gstreamer.route import GStreamerRoute
from tests.helpers import (
    ROOT,
    free_port,
    from_setup,
    need,
    need_gstreamer,
    program,
    read_events,
    running,
    standin_environment,
    wait_for,
)
from tests.system.conftest import PASSWORD, Camera
from tests.system.read_source import BITS

LENGTH, WIDTH, HEIGHT = 60, 160, 96
H264, H265 = "-c:v libx264", "-c:v libx265 -x265-params log-level=none:repeat-headers=1"
LIVE = "videotestsrc is-live=true pattern=ball ! video/x-raw,width=160,height=96,framerate=10/1"


@pytest.fixture(scope="session")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    need_gstreamer()
    found = subprocess.run([program("pkg-config"), "--cflags", "--libs", "gstreamer-1.0"], capture_output=True)
    flags = need(found.stdout.decode().split(), "GStreamer's headers")
    source = ROOT / "tests/standins/nvidia_gstreamer.c"
    subprocess.run([program("gcc"), "-shared", "-fPIC", source, *flags, "-o", folder / "libgstnvidia.so"], check=True)
    return {"GST_PLUGIN_PATH": str(folder), "GST_REGISTRY": str(tmp_path_factory.mktemp("registry") / "registry")}


@pytest.fixture
def python(plugins, monkeypatch):
    for name, value in (plugins | standin_environment("jetson", installed_runtime=True)).items():
        monkeypatch.setenv(name, value)
    return from_setup("EDGECAPS_TEST_JETSON_PYTHON")


def read_source(python, *words):
    command = [python, ROOT / "tests/system/read_source.py", *map(str, words)]
    return json.loads(subprocess.check_output(command, timeout=300))


def numbered(name, codec, *, audio=False, turned=False):
    bits = np.arange(LENGTH)[:, None, None] >> np.arange(BITS) & 1
    frames = np.uint8(255 * bits).repeat(HEIGHT, axis=1).repeat(WIDTH // BITS, axis=2)
    frames = np.rot90(frames, -1, axes=(1, 2)) if turned else frames
    raw = f"-v error -f rawvideo -pix_fmt gray -s {frames.shape[2]}x{frames.shape[1]} -r 25 -i -"
    sound = f"-f lavfi -i sine=d={LENGTH / 25} -map 1 -map 0" * audio  # audio first, the harder order
    command = f"{raw} {sound} {codec} -g 10 -bf 0 -pix_fmt yuv420p plain.mp4".split()
    subprocess.run([program("ffmpeg"), *command], input=frames.tobytes(), check=True)
    tag = ["-metadata:s:v", "rotate=90"] * turned
    subprocess.run(["ffmpeg", *["-v", "error", "-i", "plain.mp4", "-map", "0", "-c", "copy"], *tag, name], check=True)
    return name


def decoders(process):
    return [child for child in psutil.Process(process.pid).children() if "worker.py" in " ".join(child.cmdline())]


def wait_until_gone(processes):
    """Or dead but not reaped, which has no descriptors."""
    wait_for(lambda: not any(Path(f"/proc/{process.pid}/fd/0").exists() for process in processes))


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ('a" ! b\\é.mp4', H264, {}),
        ("turned.mp4", H264, {"turned": True}),
        ("audio.mp4", H264, {"audio": True}),
        ("h265.mkv", H265, {"audio": True}),
    ],
)
def test_a_file_gives_every_frame(python, name, codec, options):
    given = read_source(python, "frames", numbered(name, codec, **options), 999)
    assert np.diff(given.pop("times")) == pytest.approx(0.04, abs=0.002)
    assert given == {"route": "GStreamer", "shape": [HEIGHT, WIDTH, 3], "fps": 25, "numbers": list(range(LENGTH))}


def test_what_the_decoder_does_not_take_goes_to_ffmpeg(python):
    given = read_source(python, "frames", numbered("old.mp4", "-c:v mpeg4", turned=True), 999)
    assert np.diff(given.pop("times")) == pytest.approx(0.04, abs=0.002)
    assert given == {"route": "FFmpeg", "shape": [HEIGHT, WIDTH, 3], "fps": 25, "numbers": list(range(LENGTH))}


def test_the_hardware_route_also_says_what_a_file_lacks(python):
    whole = Path(numbered("whole.mkv", H264)).read_bytes()
    Path("cut.mkv").write_bytes(whole[: 3 * len(whole) // 4])
    command = [python, ROOT / "tests/system/read_source.py", "frames", "cut.mkv", "999"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    numbers = json.loads(done.stdout)["numbers"]
    assert numbers == list(range(len(numbers)))
    assert f"ends after {len(numbers)} of its {LENGTH} frames" in done.stderr


@pytest.mark.parametrize("codec", [H264, H265], ids=["h264", "h265"])
def test_an_rtsp_camera_with_audio_gives_every_frame(python, codec):
    with Camera(numbered("camera.mp4", codec, audio=True)) as camera:
        camera.start(encoding="-map 0 -c copy")
        given = read_source(python, "frames", camera.address, 100)
    assert given["route"] == "GStreamer"
    numbers = given["numbers"][10:]  # it joins between two key frames, and a software decoder shows what it can
    assert (np.diff(numbers) % LENGTH).tolist() == [1] * 89


def test_doctor_says_what_each_route_gave(python, camera):
    sources = "--source", camera.address, "--source", numbered("old.mp4", "-c:v mpeg4")
    report = subprocess.run([python, "-m", "edgecaps", "doctor", *sources, "--json"], capture_output=True).stdout
    checks = json.loads(report)["checks"][-6:]
    assert [check["name"] for check in checks] == ["Source", "By GStreamer", "By FFmpeg"] * 2
    assert [check["status"] for check in checks] == ["ok", "ok", "ok", "ok", "note", "ok"]
    assert "480x270" in checks[1]["detail"]
    assert PASSWORD.encode() not in report


def test_both_routes_refuse_a_self_signed_camera_until_it_is_trusted(python):
    with Camera(numbered("camera.mp4", H264)) as camera:
        address = camera.add_tls()
        camera.start(encoding="-c copy")
        command = [python, ROOT / "tests/system/read_source.py", "frames", address, "1"]
        refused = subprocess.run(command, capture_output=True, text=True).stderr
        assert "GStreamer: " in refused
        assert "FFmpeg: its certificate is not trusted" in refused
        assert read_source(python, "frames", address + "#trusted", 1)["route"] == "GStreamer"


def test_100_retries_of_a_dead_camera_leak_nothing(python):
    states = read_source(python, "retries", f"rtsp://127.0.0.1:{free_port()}/yard", 100)
    assert states == [states[0]] * 101


def test_pipelines_that_print_hang_and_die_harm_no_other_camera(python, trained, camera):
    os.mkfifo("silent")
    sources = [
        camera.address,  # its decoder prints
        f"{LIVE} ! tee name=t ! queue ! fdsink fd=1 t. ! queue",  # and this floods standard output
        "multifilesrc location=silent ! jpegdec",  # never starts
        f"{LIVE} ! identity",
    ]
    command = python, "-m", "edgecaps", "run", trained, *(f"--source={text}" for text in sources), "--events", "-"

    def count(source):
        return Path("events").read_text().count(source + '"')

    def wait_for_more(source):
        before = count(source)
        wait_for(lambda: count(source) > before + 5, 60)

    with open("events", "w") as out, open("log", "w") as log, running(*command, stdout=out, stderr=log) as process:
        wait_for_more(" #0")
        wait_for_more("identity")
        assert not any(PASSWORD in " ".join(child.cmdline()) for child in decoders(process))
        for harm in signal.SIGKILL, signal.SIGSTOP:
            (victim,) = (child for child in decoders(process) if is_the_plain_one(child))
            victim.send_signal(harm)
            wait_for_more(" #0")
            wait_for(lambda victim=victim: not victim.is_running())
            wait_for_more("identity")
        left = decoders(process)
        process.terminate()
        assert process.wait(30) == 0
    wait_until_gone(left)
    assert len({event["source"] for event in read_events("events")}) == 3
    assert Path("log").read_text().count("reconnecting") == 2
    assert "prints" not in Path("log").read_text()


def is_the_plain_one(child):
    """GStreamer names its threads for their elements."""
    names = " ".join(path.read_text() for path in Path(f"/proc/{child.pid}/task").glob("*/comm"))
    return "videotestsrc" in names and "queue" not in names


def test_decoders_end_with_a_loop_that_is_killed(python, trained):
    os.mkfifo("silent")
    sources = "--source", f"{LIVE} ! identity", "--source", "multifilesrc location=silent ! jpegdec"
    with running(python, "-m", "edgecaps", "run", trained, *sources, "--events", "events") as process:
        wait_for(lambda: Path("events").exists() and Path("events").stat().st_size)
        children = decoders(process)
    assert len(children) == 2
    wait_until_gone(children)


@pytest.mark.parametrize("variable", ["EDGECAPS_TEST_JETSON_PYTHON", "EDGECAPS_TEST_GSTREAMER_PYTHON"])
@pytest.mark.parametrize("ending", ["", ",format=BGR ! appsink name=mine", ",format=GRAY8 ! appsink drop=false"])
def test_a_users_pipeline_gives_the_same_with_any_opencv(python, variable, ending):
    pipeline = f"videotestsrc pattern=white num-buffers=5 ! video/x-raw,width=33,height=20,framerate=12/1{ending}"
    given = read_source(from_setup(variable), "frames", pipeline, 999)
    assert np.diff(given.pop("times")) == pytest.approx(1 / 12, abs=0.002)
    assert given == {"route": "GStreamer", "shape": [20, 33, 3], "fps": 12, "numbers": [255] * 5}


@pytest.mark.parametrize(
    ("source", "causes"),
    [
        ("csi://0", ['no element "nvarguscamerasrc"', "nvargus-daemon"]),
        ("videotestsrc colour=3 ! queue", ['no property "colour"', "gst-launch-1.0"]),
        ("videotestsrc num-buffers=50 ! identity error-after=20", ["stopped after 19 frames", "gst-launch-1.0"]),
    ],
)
def test_a_pipeline_that_fails_gives_gstreamers_reason(python, cli, trained, source, causes):
    message = cli.error("run", trained, "--source", source)
    assert all(cause in message for cause in causes), message


def test_what_argus_prints_is_given_as_the_reason(python, cli, trained, monkeypatch):
    monkeypatch.setenv("STANDIN_PRINTS", "Error generated. secret Frame Rate specified is greater than supported")
    message = cli.error("run", trained, "--source", "videotestsrc name=nvarguscamerasrc num-buffers=0 ! nvvidconv")
    assert "greater than supported" in message
    assert "fps=21" in message
    assert "secret" not in message


@pytest.mark.parametrize(("display", "inherited"), [("localhost:10.0", None), (":0", ":0")])
def test_a_forwarded_display_is_kept_from_the_decoder(python, monkeypatch, display, inherited):
    monkeypatch.setenv("DISPLAY", display)
    with closing(GStreamerRoute(pipelines.completed("videotestsrc", live=True), live=True)) as route:
        first_frame(route)
        (child,) = (one for one in psutil.Process().children() if "worker.py" in " ".join(one.cmdline()))
        assert child.environ().get("DISPLAY") == inherited
