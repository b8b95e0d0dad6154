"""GStreamer pipelines for a Jetson's CSI camera port and its hardware decoder."""

import re

from edgecaps_runtime.sources import STALL_SECONDS
from edgecaps_runtime.system.addresses import TRUSTED, split_login, with_variables
from edgecaps_runtime.types import Size

_FROM_NVMM = "nvvidconv ! video/x-raw,format=BGRx"
_DECODE = f"parsebin ! nvv4l2decoder ! {_FROM_NVMM}"
_APPSINK = re.compile(r"!\s*appsink(?![\w.])")
_VALUE_WITH_VARIABLE = re.compile(r"""(?<==)(?:"[^"]*\$\{[^"]*"|[^\s"]*\$\{\S*)""")


def quoted(text: str) -> str:
    """Quotes a property's value, so that no character in the value can end the pipeline's element."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def csi(sensor: int, size: Size, fps: int) -> str:
    mode = f"video/x-raw(memory:NVMM),width={size.width},height={size.height},framerate={fps}/1,format=NV12"
    return f"nvarguscamerasrc sensor-id={sensor} ! {mode} ! {_FROM_NVMM} ! {_sink(live=True)}"


def rtsp(address: str) -> str:
    """Takes any codec, with or without audio. It uses TCP, because a lost UDP packet smears the picture."""
    bare, user, password = split_login(address.removesuffix(TRUSTED))
    login = f" user-id={quoted(user)} user-pw={quoted(password or '')}" if user is not None else ""
    source = f"rtspsrc location={quoted(bare)}{login} protocols=tcp latency=200 tcp-timeout={STALL_SECONDS * 10**6}"
    if address.endswith(TRUSTED):
        source += " tls-validation-flags=0"
    return f"{source} ! application/x-rtp,media=video ! {_DECODE} ! {_sink(live=True)}"


def video_file(path: str) -> str:
    upright = "videoflip video-direction=auto"  # applies the file's rotation tag
    return f"filesrc location={quoted(path)} ! {_DECODE} ! {upright} ! {_sink(live=False)}"


def test_pattern(*, nvidia: bool) -> str:
    """With `nvidia`, the frames pass through the Jetson's video memory."""
    through = f"nvvidconv ! video/x-raw(memory:NVMM),format=NV12 ! {_FROM_NVMM}" if nvidia else "videoconvert"
    return f"videotestsrc ! video/x-raw,format=NV12 ! {through} ! videoflip ! {_sink(live=False)}"


def with_values(pipeline: str) -> str:
    """Returns a user's pipeline with each ${NAME} filled in from the environment and quoted."""
    return _VALUE_WITH_VARIABLE.sub(lambda value: quoted(with_variables(value[0].strip('"'))), pipeline)


def completed(pipeline: str, *, live: bool) -> str:
    """Returns a user's pipeline with an appsink added if it lacks one, and a videoconvert before the appsink."""
    ended = pipeline if _APPSINK.search(pipeline) else f"{pipeline} ! {_sink(live=live)}"
    return _APPSINK.sub("! videoconvert ! appsink", ended)


def _sink(*, live: bool) -> str:
    # A camera's frames come in bursts, so the sink buffers several. `Feed` drops and counts what the loop cannot take.
    return "appsink sync=false drop=true max-buffers=8" if live else "appsink sync=false"
