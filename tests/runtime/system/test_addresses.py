import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import edgecaps
from edgecaps_runtime.sources.gstreamer import pipelines
from edgecaps_runtime.system import addresses
from tests.helpers import free_port

PASSWORDS = st.lists(st.sampled_from([*"@#:/?!& =;+'", "12", "Zq7", "Zq7"]), min_size=1, max_size=7).map("".join)
FORMS = [
    "rtsp://admin:{secret}@{host}/live",
    "http://admin:{secret}@{host}",
    "admin:{secret}@{host}/live",
    "http://{host}/video?loginuse=admin&loginpas={secret}",
    "{host}/video?u=admin&p={secret}",
    "rtsp://{host}/live;password={secret}",
    "rtsp://{host}/user=admin_password={secret}_channel=1",
    "rtsps://{host}/{secret}",
    "mqtt://admin:{secret}@{host}",
    "rtmp://admin:{secret}@{host}/live",
]


@settings(max_examples=500)
@given(PASSWORDS, st.sampled_from(["camera:554", "10.0.0.5", "cam.local", "[::1]:8554"]))
def test_any_password_is_escaped_and_hidden(password, host):
    address = f"rtsp://admin:{password}@{host}/live"
    assert addresses.redact(address) == f"rtsp://{host}"
    assert addresses.split_login(addresses.with_escaped_login(address)) == (f"rtsp://{host}/live", "admin", password)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsps://host:7441/TOKEN?enableSrtp", "rtsps://host:7441"),
        ("host:7441/TOKEN", "host:7441"),
        ("rtsp://host/live@2", "rtsp://host"),
        ("rtsp://host:554/live@2", "rtsp://host:554"),
        ("rtsp://host/live@main", "rtsp://host"),
        ("rtsp://admin:pw@host/live@2", "rtsp://host"),
        ("rtsp://admin:12/ab@host/live", "rtsp://host"),
        ("http://camera:80/v?pwd=p@ss", "http://camera:80"),
        ('rtspsrc user-pw="a b" ! fakesink', "rtspsrc user-pw=*** ! fakesink"),
        ("souphttpsrc location=http://a:b@cam/v?p=1 ! jpegdec", "souphttpsrc location=http://cam ! jpegdec"),
        ("v4l2src ! video/x-raw,width=640 ! videoconvert", None),
        ("Cannot reach 'rtsp://a:b@cam/v?p=1' now", "Cannot reach 'rtsp://cam' now"),
        ("csi://0?size=1920x1080&fps=60", None),
        ("0?size=1920x1080", None),
        ("/dev/video0?size=640x480", None),
        ("my clips/a@2x.mp4", None),
    ],
)
def test_what_is_shown(text, shown):
    assert addresses.redact(text) == (shown or text)


def test_a_camera_is_shown_by_its_scheme_host_and_position(monkeypatch):
    monkeypatch.setenv("CAMERA", "rtsp://a:b@yard/live")
    sources = ["rtsp://nvr/TOKEN", "rtsp://nvr/cam?channel=2", "${CAMERA}", "a.mp4"]
    shown = [addresses.shown_name(source, position) for position, source in enumerate(sources)]
    assert shown == ["rtsp://nvr #0", "rtsp://nvr #1", "rtsp://yard #2", "a.mp4"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('ab12@:/?#%40 !"${}', min_size=1))
def test_a_variable_gives_any_password_as_it_is(monkeypatch, password):
    monkeypatch.setenv("PASSWORD", password)
    address = addresses.with_variables("rtsp://admin:${PASSWORD}@camera/live")
    assert addresses.split_login(address) == ("rtsp://camera/live", "admin", password)
    assert pipelines.with_values("a user-pw=${PASSWORD} ! b") == f"a user-pw={pipelines.quoted(password)} ! b"


@pytest.mark.parametrize("flags", ["--source rtsp://me:${NOT_SET}@127.0.0.1", "--mqtt mqtt://me:${NOT_SET}@127.0.0.1"])
def test_a_variable_that_is_not_set_is_named(cli, trained, film, flags):
    assert "export NOT_SET=" in cli.error("run", trained, "--source", film.path, *flags.split())


def test_ffmpeg_prints_no_address_even_if_its_logs_are_on(trained):
    script = f"""
import av, edgecaps, logging
logging.basicConfig(level=1)
av.logging.set_level(av.logging.TRACE)
try:
    next(edgecaps.stream({str(trained)!r}, source="rtsp://me:Zq7@127.0.0.1:{free_port()}/Zq7"))
except edgecaps.UserError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True, check=True)
    assert "refused" in done.stdout
    assert "Zq7" not in done.stdout + done.stderr


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(FORMS),
    PASSWORDS,
    st.sampled_from(
        [
            "run RUN --source {}",
            "run {}",
            "run RUN {}",
            "run RUN --max-frames {}",
            "run RUN --source FILM --max-frames 1 --serve {}",
            "run RUN --source FILM --max-frames 1 --record {}",
            "eval RUN {}",
            "predict RUN {}",
            "collect --out crops --source {}",
            "{}",
        ]
    ),
)
def test_no_output_holds_a_password(cli, trained, film, form, password, command):
    address = form.format(secret=f"{password}Zq7", host=f"127.0.0.1:{free_port()}")  # where nothing listens
    words = {"RUN": trained, "FILM": film.path, "{}": address}
    outcome = cli.attempt(*(words.get(word, word) for word in command.split()))
    assert outcome.code != 0
    assert "Zq7" not in outcome.out + outcome.err


def test_nor_does_the_librarys_error():
    with pytest.raises(edgecaps.UserError, match="rtsp://camera is an address"):
        edgecaps.Recognizer("rtsp://admin:secret@camera/live")
