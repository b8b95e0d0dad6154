"""Every frame that can be decoded arrives with its true time, or the user is told what was lost."""

import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edgecaps import UserError
from edgecaps_runtime.detectors.motion.detector import MotionDetector
from edgecaps_runtime.sources.parse import parse_source
from edgecaps_runtime.sources.stretch import Stretch
from edgecaps_runtime.sources.timeline import FileTimeline, LiveTimeline
from tests.helpers import program, read_events
from tests.runtime.scenes import Kept, Script, picture, runner_of, tracks_of

COUNT = 90
FRAMES = [picture()] * 10 + [picture((20 + 3 * n, 100, 32 + 3 * n, 112)) for n in range(COUNT - 10)]
H264 = "-c:v libx264 -preset ultrafast -pix_fmt yuv420p -g 15"


def encode(name, flags=H264, frames=FRAMES, layout="bgr24", rate=30):
    raw = f"-v error -y -f rawvideo -pix_fmt {layout} -s 320x240 -r {rate} -i -"
    command = [program("ffmpeg"), *raw.split(), *flags.split(), name]
    subprocess.run(command, input=b"".join(frame.tobytes() for frame in frames), check=True)
    return Path(name)


def results_of(source, most=None):
    return list(runner_of([parse_source(str(source))], MotionDetector).results(most))


def partial_results_of(source, message, most=None):
    results = []
    with pytest.raises(UserError, match=message):
        for result in runner_of([parse_source(str(source))], MotionDetector).results(most):
            results.append(result)
    return results


def packets_of(path):
    with av.open(path) as video:
        return [(packet.pos, packet.size) for packet in video.demux(video=0) if packet.size]


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("b.mp4", f"{H264} -bf 2"),
        ("b.avi", f"{H264} -bf 2"),
        ("a.avi", "-c:v mjpeg"),
        ("late.ts", f"{H264} -output_ts_offset 500"),
        ("late.mkv", f"{H264} -output_ts_offset 500"),
        ("long_sound.mkv", f"-f lavfi -i sine=d=6 {H264}"),
        ("long_sound.mp4", f"-f lavfi -i sine=d=6 {H264}"),
        ("a.flv", H264),
        ("b.asf", f"{H264} -bf 2"),
        ("b.h264", f"{H264} -bf 2"),
        ("a.hevc", "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none"),
        ("b.m2v", "-bf 2"),
        ("fragments.mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
    ],
)
@pytest.mark.full
def test_a_whole_file_gives_every_frame_on_time_and_no_warning(name, flags, caplog):
    results = results_of(encode(name, flags))
    assert [result.frame.time for result in results] == pytest.approx(np.arange(COUNT) / 30, abs=0.002)
    assert not caplog.text


@pytest.mark.full
def test_a_file_that_was_trimmed_without_encoding_is_whole(caplog):
    subprocess.run([program("ffmpeg"), "-v", "error", "-ss", "0.8", "-i", encode("a.mp4"), "-c", "copy", "b.mp4"])
    assert len(results_of("b.mp4")) == 66
    assert not caplog.text


@pytest.mark.full
def test_frames_after_a_damaged_packet_arrive_under_their_own_numbers(cli, trained):
    content = bytearray(encode("a.mp4").read_bytes())
    for start, size in packets_of("a.mp4")[31:34]:
        content[start : start + size] = b"\xff" * size
    Path("a.mp4").write_bytes(content)
    frames = [result.frame for result in partial_results_of("a.mp4", "a.mp4 is damaged: 87 of its 90 frames")]
    assert len(frames) == COUNT - 3
    assert (frames[-1].index, frames[-1].time) == (COUNT - 1, pytest.approx(89 / 30))
    assert len(partial_results_of("a.mp4", "3 of its first 43 frames", 40)) == 40
    outcome = cli.attempt("run", trained, "--source", "a.mp4", "--events", "e", "--record", "r.mp4", "--json")
    assert outcome.code == 1
    assert json.loads(outcome.out)["frames"] == len(read_events("e")) == len(packets_of("r.mp4")) == COUNT - 3


@pytest.mark.full
def test_a_transport_stream_that_lost_packets_is_damaged():
    content, packets = encode("a.ts").read_bytes(), packets_of("a.ts")
    Path("a.ts").write_bytes(content[: packets[40][0]] + content[packets[45][0] :])
    assert len(partial_results_of("a.ts", "a.ts is damaged")) == COUNT - 5


@pytest.mark.parametrize("offset", [0, 5000])
@pytest.mark.full
def test_joined_transport_streams_play_one_after_the_other(offset, caplog):
    parts = encode("a.ts"), encode("b.ts", f"{H264} -output_ts_offset {offset}")
    Path("c.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [result.frame.time for result in results_of("c.ts")] == pytest.approx(np.arange(180) / 30, abs=0.002)
    assert not caplog.text


@pytest.mark.full
def test_an_avi_that_was_copied_from_another_container_is_whole():
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", encode("a.mp4", f"{H264} -bf 2"), "-c", "copy", "b.avi"])
    assert [result.frame.time for result in results_of("b.avi")] == pytest.approx(np.arange(COUNT) / 30, abs=0.002)


@pytest.mark.parametrize(("name", "flags"), [("a.mp4", "-movflags faststart"), ("a.mkv", ""), ("a.avi", "")])
@pytest.mark.full
def test_a_file_that_is_cut_short_gives_both_counts(name, flags):
    path = encode(name, f"{H264} {flags}")
    path.write_bytes(path.read_bytes()[: packets_of(name)[45][0]])
    assert len(partial_results_of(name, f"{name} is cut short: it ends after 45 of its 90 frames")) == 45


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.full
def test_a_variable_frame_rate_keeps_its_times(name, caplog):
    encode(name, f"{H264} -vf setpts=if(lt(N\\,45)\\,N\\,45+(N-45)*5)/30/TB -fps_mode passthrough")
    times = [result.frame.time for result in results_of(name)]
    assert (times[45], times[89]) == pytest.approx((1.5, 1.5 + 44 / 6), abs=0.002)
    assert not caplog.text


@pytest.mark.parametrize("form", ["video", "folder", "pages"])
@pytest.mark.full
def test_thermal_pictures_in_a_narrow_range_are_stretched(form):
    frames = [7600 + 3 * frame[..., 1].astype(np.uint16) for frame in FRAMES]
    if form == "video":
        source = encode("a.mkv", "-c:v ffv1", frames, "gray16le")
    elif form == "pages":
        Image.fromarray(frames[0]).save(
            source := "a.tif", save_all=True, append_images=map(Image.fromarray, frames[1:])
        )
    else:
        (source := Path("frames")).mkdir()
        for number, frame in enumerate(frames):
            cv2.imwrite(f"frames/{number}.png", frame)
    results = results_of(source)
    assert (len(results), tracks_of(results)) == (COUNT, {1})
    assert 200 < results[-1].frame.image.max() < 255  # though the first frames held nothing so warm


@pytest.mark.full
def test_interlaced_video_has_each_object_in_one_place():
    fast = [picture()] * 20 + [picture((4 * n, 100, 12 + 4 * n, 112)) for n in range(70)]
    results = results_of(encode("a.mp4", f"{H264} -vf tinterlace=interleave_top -flags +ildct+ilme", fast, rate=60))
    assert [result.frame.time for result in results] == pytest.approx(np.arange(45) / 30, abs=0.002)
    columns = np.flatnonzero((results[30].frame.image[102:110, :, 1] > 170).any(axis=0))
    assert len(columns) == pytest.approx(12, abs=1)


@pytest.mark.full
def test_non_square_pixels_give_the_crops_of_the_square_twin(cli):
    frames = [picture()] * 10 + [picture((20 + 4 * n, 100, 44 + 4 * n, 124)) for n in range(40)]
    crops = []
    for name, flags in ("square", ""), ("wide", "-vf scale=160:240,setsar=2"):
        cli("collect", "--source", encode(f"{name}.mp4", f"{H264} {flags}", frames), "--out", name, "--margin", 1.5)
        crops.append(cv2.imread(str(max(Path(name).rglob("*.png"), key=lambda file: int(file.stem)))))
    assert crops[1].shape == pytest.approx(crops[0].shape, abs=3)
    assert (crops[1] > 170).mean() == pytest.approx((crops[0] > 170).mean(), abs=0.06)


@pytest.mark.full
def test_a_cameras_stream_is_deinterlaced():
    fast = [picture((4 * n, 100, 12 + 4 * n, 112)) for n in range(70)]
    content = encode("a.ts", f"{H264} -vf tinterlace=interleave_top -flags +ildct+ilme", fast, rate=60).read_bytes()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(content)

    with serving(Camera) as site, closing(parse_source(site)) as source:
        source.open()
        image = [source.read() for _ in range(10)][-1].image
        assert source.live
    assert (image[102:110, :, 1] > 170).any(axis=0).sum() == pytest.approx(12, abs=1)


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
def test_an_animation_is_a_video(name):
    first, *rest = map(Image.fromarray, FRAMES[9:40])
    first.save(name, save_all=True, append_images=rest, duration=50)
    assert [result.frame.time for result in results_of(name)] == pytest.approx(0.05 * np.arange(31))


@pytest.mark.full
def test_a_file_on_a_web_server_is_a_file(cli, trained):
    encode("a.mp4", f"{H264} -movflags faststart")
    encode("index_last.mp4", f"{H264} -vf noise=alls=9:allf=t -crf 12")
    with serving(SimpleHTTPRequestHandler) as site:
        cli("run", trained, "--source", f"{site}/a.mp4", "--events", "e", "--record", "r.mp4")
        assert "Download it first" in cli.error("run", trained, "--source", f"{site}/index_last.mp4")
        assert "404" in cli.error("run", trained, "--source", f"{site}/b.mp4")
    assert len(read_events("e")) == len(packets_of("r.mp4")) == COUNT


def test_a_file_on_a_web_server_takes_a_start_under_any_name(cli, trained):
    encode("a.mp4", f"{H264} -movflags faststart", FRAMES[:3])
    with serving(SimpleHTTPRequestHandler) as site:
        flags = "--name", "gate", "--start", "2026-03-14T08:00Z", "--events", "e"
        cli("run", trained, "--source", f"{site}/a.mp4", *flags)
    assert read_events("e")[0]["timestamp"] == "2026-03-14T08:00:00.000Z"


def test_a_file_on_a_web_server_that_does_not_open_is_not_waited_for_as_a_camera_is():
    encode("index_last.mp4", f"{H264} -vf noise=alls=9:allf=t -crf 12")
    with serving(SimpleHTTPRequestHandler) as site:
        camera = Script([picture()] * 100, live=True, pause=0.05)
        runner = runner_of([camera, parse_source(f"{site}/index_last.mp4")], MotionDetector)
        with pytest.raises(UserError, match="Download it first"):
            runner.run([Kept(lambda result: result.frame.index == 99 and runner.stop.set())])


@pytest.mark.parametrize(("path", "says_length"), [("/capture", True), ("/now.jpg", True), ("/capture", False)])
@pytest.mark.full
def test_a_camera_that_gives_a_picture_a_request_is_polled_quietly(path, says_length, caplog):
    class Snapshots(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(time.monotonic())
            if len(requests) == 4:
                return self.send_error(503)
            jpeg = cv2.imencode(".jpg", np.full((48, 64), 20 * len(requests), np.uint8))[1].tobytes()
            self.send_response(200)
            if says_length:
                self.send_header("Content-Length", len(jpeg))
            self.end_headers()
            return self.wfile.write(jpeg)

    requests = []
    with serving(Snapshots) as site:
        levels = [int(result.frame.image.max()) for result in results_of(site + path, 4)]
    assert levels == sorted(set(levels))
    assert len(requests) < 12
    assert not caplog.text


def test_what_is_no_video_is_named():
    Path("a.mp4").write_text("text")
    with pytest.raises(UserError, match=r"Cannot open a\.mp4 .* not a video"):
        results_of("a.mp4")


@given(st.lists(st.none() | st.floats(-1e4, 1e4), min_size=1))
def test_time_begins_at_zero_and_never_runs_backwards(timestamps):
    of_file, live = partial(FileTimeline().time_of, interval=0.04), LiveTimeline()
    for times in list(map(of_file, timestamps)), [live.time_of(stamp, 0.04 * n) for n, stamp in enumerate(timestamps)]:
        assert times[0] == 0
        assert times == sorted(times)


def test_a_cameras_frames_keep_their_spacing_through_a_burst_and_a_restart():
    timeline, arrivals = LiveTimeline(), [(7.0, 0.0), (7.1, 0.3), (7.2, 0.3), (7.3, 0.3), (0.0, 5.3), (0.1, 5.5)]
    assert [timeline.time_of(*arrival) for arrival in arrivals] == pytest.approx([0, 0.1, 0.2, 0.3, 5.3, 5.4])


BARS = [
    np.repeat(np.uint8([[[40, 40, 200], [60, 170, 60], [200, 120, 40], [128, 128, 128]]]), 80, 1).repeat(240, 0)
] * 3
TO_HDR = "-vf zscale=tin=bt709:pin=bt709:min=gbr:rin=full:t={}:p=bt2020:m=bt2020nc:r=limited:npl=203,format=yuv420p10le"


@pytest.mark.parametrize(
    "flags",
    [
        "-vf scale=1280:720:out_color_matrix=bt709,format=yuv420p,setparams=colorspace=unknown",
        TO_HDR.format("smpte2084"),
        TO_HDR.format("arib-std-b67"),
    ],
    ids=["untagged HD", "PQ", "HLG"],
)
def test_colours_are_as_filmed(flags):
    image = results_of(encode("bars.mkv", f"{flags} -c:v ffv1", BARS))[0].frame.image
    np.testing.assert_allclose(
        cv2.resize(image, (4, 1)), cv2.resize(BARS[0], (4, 1)), atol=4 if "1280" in flags else 16
    )


def test_a_multipart_mjpeg_file_is_whole(caplog):
    assert len(results_of(encode("camera.mjpg", "-f mpjpeg"))) == COUNT
    assert "damaged" not in caplog.text


def test_a_thermal_stream_that_warms_through_the_day_keeps_its_contrast():
    ground = 7000 + 4 * picture()[..., 0].astype(np.uint16)
    stretch = Stretch([ground], is_live=True)
    first, *_, last = (stretch(ground + warmth) for warmth in range(0, 3000, 2))
    assert last.std() == pytest.approx(first.std(), rel=0.1)
