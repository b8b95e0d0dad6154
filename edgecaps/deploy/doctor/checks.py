"""The checks. Each returns a description of what it found, or raises a UserError that gives the fix.

Each runs in a child process and imports its library only there, so that the parent never loads it.
"""

import site
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import distributions
from pathlib import Path

import numpy as np

from edgecaps_runtime.errors import UserError, some
from edgecaps_runtime.inference.onnx_runtime import load_onnxruntime
from edgecaps_runtime.inference.tensorrt import nvidia
from edgecaps_runtime.inference.tensorrt.session import TensorRTSession
from edgecaps_runtime.system.machine import require
from edgecaps_runtime.types import Size

SAMPLE_FRAMES, SAMPLE_SECONDS = 60, 3
CLIP_FRAMES = 10


def packages() -> str:
    folder = site.getusersitepackages()
    names = sorted(found.name for found in distributions(path=[folder])) if folder in sys.path else []
    if names:
        raise UserError(
            f"Python takes {some(names)} from {folder}, which a service's user cannot see. "
            "Install edgecaps again after: export PYTHONNOUSERSITE=1"
        )
    return "none comes from your home folder"


def version(module: str) -> str:
    return str(require(module).__version__)


def numba() -> str:
    try:
        require("edgecaps_runtime.kernels")
        library = require("numba")
        library.njit(lambda number: number + 1)(1)
    except Exception as error:  # A package that does not fit its numpy or LLVM may raise anything.
        raise UserError(f"Numba cannot compile ({error}). Run: pip install --force-reinstall numba") from error
    return f"{library.__version__}, compiled a kernel"


def onnxruntime() -> str:
    library = load_onnxruntime()
    has_cuda = "CUDAExecutionProvider" in library.get_available_providers()
    return f"{library.__version__}, {'CUDA and CPU' if has_cuda else 'CPU'}"


def pyav() -> str:
    """Records a clip and decodes it, since a release of PyAV may import and yet open no video."""
    release = version("av")
    require("cv2")
    from edgecaps_runtime.formats.video_writer import VideoWriter
    from edgecaps_runtime.sources.video_file import VideoFile

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4")
        try:
            with closing(VideoWriter(path, CLIP_FRAMES, Size(64, 64))) as writer:
                for index in range(CLIP_FRAMES):
                    writer.write(np.zeros((64, 64, 3), np.uint8), index / CLIP_FRAMES)
            with closing(VideoFile(path.name, str(path), advice="")) as clip:
                clip.open()
                frames = sum(1 for _ in iter(clip.read, None))
        except Exception as error:  # A changed library may raise anything.
            raise UserError(f"PyAV {release} failed on a test clip ({error}). Run: pip install av==17.1.0") from error
    return f"{release}, recorded and decoded {frames} frames"


def gstreamer(jetson: bool) -> str:
    require("cv2")
    from edgecaps_runtime.sources.capture import first_frame
    from edgecaps_runtime.sources.gstreamer import pipelines
    from edgecaps_runtime.sources.gstreamer.route import GStreamerRoute

    with closing(GStreamerRoute(pipelines.test_pattern(nvidia=jetson), live=False)) as pattern:
        try:
            first_frame(pattern)
        except UserError as reason:
            package = "nvidia-l4t-gstreamer gstreamer1.0-plugins-bad" if jetson else "gstreamer1.0-plugins-good"
            raise UserError(
                f"A test pattern failed: {reason}. Pipelines, csi:// and hardware decoding need it. "
                f"Run: sudo apt install {package}"
            ) from reason
    return "gave a test pattern, through NVIDIA's converter" if jetson else "gave a test pattern"


def driver() -> str:
    if not nvidia.has_nvidia_driver():
        raise UserError("No NVIDIA driver was found, so models run on the CPU. With a GPU, install its driver.")
    return "installed"


def cuda() -> str:
    driver()
    gpu = nvidia.the_gpu()
    major, minor = divmod(gpu.cuda.get_driver_version() // 10, 100)
    return f"{major}.{minor} on {gpu.name}"


def pycuda() -> str:
    require("pycuda.driver")
    return str(require("pycuda").VERSION_TEXT)


def tensorrt() -> str:
    library = nvidia.TensorRT.find()
    if not library.is_supported:
        raise UserError(f"This is TensorRT {library.version}. Install 10 or later, which JetPack has from 6.1.")
    return f"{library.builder} {library.version}"


def engine(kind: str, has_onnxruntime: bool) -> str:
    """Builds an engine. On a GPU, the build also runs the engine and compares its outputs with onnxruntime's."""
    with _built(kind):
        return "built, ran, and agrees with onnxruntime" if has_onnxruntime else "built and ran, but was not compared"


def cuda_graphs() -> str:
    with _built("fp32") as path, closing(TensorRTSession(path)) as session:
        if session.graph_failure:
            raise UserError(f"Engines run without them, which is slower: {session.graph_failure}")
    return "a replay agrees with a plain enqueue"


def routes(text: str) -> tuple[str, list[str], str]:
    """Returns the source's name, the names of its decoding routes, and advice for the case that no route works."""
    require("cv2")
    from edgecaps_runtime.sources.capture import Capture
    from edgecaps_runtime.sources.parse import parse_source

    source = parse_source(text)
    if isinstance(source, Capture):
        return source.name, [route.name for route in source.routes], source.advice
    if text.startswith("http"):
        return source.name, ["FFmpeg"], "Check the address and the login."
    return source.name, ["Pillow"], "Check that the images open."


def route(text: str, number: int) -> str:
    from edgecaps_runtime.sources.capture import Capture, first_frame
    from edgecaps_runtime.sources.parse import parse_source

    source = parse_source(text)
    start = time.monotonic()
    with closing(source.routes[number] if isinstance(source, Capture) else source) as tried:
        height, width = first_frame(tried).image.shape[:2]
        first = time.monotonic()
        more = 0
        while more < SAMPLE_FRAMES and time.monotonic() - first < SAMPLE_SECONDS and tried.read() is not None:
            more += 1
        rate = more / (time.monotonic() - first)
    return f"a frame of {width}x{height} after {first - start:.1f} s, then {more} more at {rate:.0f} a second"


@contextmanager
def _built(kind: str) -> Iterator[Path]:
    """Yields the path of a newly built test engine. `kind` is a recognizer's precision, or "detector"."""
    from edgecaps.deploy.doctor.smoke_model import DETECTOR_RANGES, smoke_test_detector, smoke_test_model
    from edgecaps_calibration.sets import CropSet
    from edgecaps_export.builder import BuildOptions, build_engine
    from edgecaps_export.convert import Recipe, convert
    from edgecaps_export.graphs import probe_crops, shape_of

    model = smoke_test_detector() if kind == "detector" else smoke_test_model()
    ranges = DETECTOR_RANGES if kind == "detector" else {}
    if kind in {"fp16", "int8"}:
        model = convert(model, Recipe(kind, CropSet(probe_crops(shape_of(model), 128)), "minmax"))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "smoke_test_model.onnx")
        source.write_bytes(model.SerializeToString())
        build_engine(source, source.with_suffix(".engine"), BuildOptions(max_batch=8, ranges=ranges))
        yield source.with_suffix(".engine")
