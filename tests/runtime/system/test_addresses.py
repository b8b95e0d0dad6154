import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import edgecaps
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
    "mqtt://admin:{secret}@{host}",
    "rtmp://admin:{secret}@{host}/live",
]


@settings(max_examples=500)
@given(PASSWORDS, st.sampled_from(["camera:554", "10.0.0.5", "cam.local", "[::1]:8554"]))
def test_any_password_is_escaped_and_hidden(password, host):
    address = f"rtsp://admin:{password}@{host}/live"
    assert addresses.redact(address) == f"rtsp://{host}/live"
    assert addresses.split_login(addresses.with_escaped_login(address)) == (f"rtsp://{host}/live", "admin", password)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://host/live@2", None),
        ("rtsp://host:554/live@2", None),
        ("rtsp://host/live@main", None),
        ("rtsp://admin:pw@host/live@2", "rtsp://host/live@2"),
        ("rtsp://admin:12/ab@host/live", "rtsp://host/live"),
        ("http://camera:80/v?pwd=p@ss", "http://camera:80/v"),
        ('rtspsrc user-pw="a b" ! fakesink', "rtspsrc user-pw=*** ! fakesink"),
        ("souphttpsrc location=http://a:b@cam/v?p=1 ! jpegdec", "souphttpsrc location=http://cam/v ! jpegdec"),
        ("v4l2src ! video/x-raw,width=640 ! videoconvert", None),
        ("Cannot reach 'rtsp://a:b@cam/v?p=1' now", "Cannot reach 'rtsp://cam/v' now"),
        ("csi://0?size=1920x1080&fps=60", None),
        ("0?size=1920x1080", None),
        ("/dev/video0?size=640x480", None),
        ("my clips/a@2x.mp4", None),
    ],
)
def test_what_is_shown(text, shown):
    assert addresses.redact(text) == (shown or text)


def test_channels_that_differ_only_in_their_query_keep_names_of_their_own():
    sources = ["rtsp://nvr/cam?channel=1", "rtsp://nvr/cam?channel=2", "rtsp://a:b@yard/live"]
    assert addresses.shown_names(sources) == ["rtsp://nvr/cam #0", "rtsp://nvr/cam #1", "rtsp://yard/live"]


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
    with pytest.raises(edgecaps.UserError, match="rtsp://camera/live is an address"):
        edgecaps.Recognizer("rtsp://admin:secret@camera/live")
