import fcntl
import gc
import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import hypothesis
import numba
import pytest

import edgecaps
from benchmarks import composites
from edgecaps.cli.app import main
from edgecaps.commands.process import prepare_opencv
from edgecaps.data.formats.named import digits
from edgecaps_runtime.inference.tensorrt.nvidia import TensorRT, the_gpu
from edgecaps_runtime.kernels import compile_kernels
from edgecaps_runtime.profiling import latency
from edgecaps_runtime.types import Size
from tests.helpers import save_digits, standin_environment
from tests.standins import install

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some tests import onnxruntime themselves.
hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
prepare_opencv()  # The commands do this, and they share this process with the tests that come after them.


def pytest_configure(config):
    """Each test has an empty EDGECAPS_CACHE, so the kernels get one cache for all tests and their child processes."""
    os.environ.setdefault("NUMBA_CACHE_DIR", str(config.cache.mkdir("kernels")))
    numba.config.reload_config()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in ("system", "releases") or "real_data" in item.fixturenames:
            item.add_marker("full")
    # The slow tests come first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: not item.get_closest_marker("full"))


def pytest_collection_finish():
    gc.freeze()  # Each test of the stand-in GPU collects garbage, and would search every imported library for it.


def pytest_runtest_setup(item):
    """A kernel that is called before it is loaded would be compiled for the test's own types, and not be cached."""
    if item.get_closest_marker("kernel"):
        compile_kernels()


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGECAPS_CACHE", str(tmp_path_factory.mktemp("cache")))


@dataclass
class Outcome:
    code: int
    out: str
    err: str


class Cli:
    """Runs commands in this process. An error that is not the user's escapes, and fails the test."""

    def __init__(self, capture):
        self._capture = capture

    def attempt(self, *words):
        self._capture.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return Outcome(stop.value.code, *self._capture.readouterr())

    def __call__(self, *words):
        outcome = self.attempt(*words)
        assert outcome.code == 0, outcome.err
        return outcome

    def json(self, *words):
        return json.loads(self(*words, "--json").out)

    def error(self, *words):
        outcome = self.attempt(*words)
        assert outcome.code != 0
        return outcome.err


@pytest.fixture
def cli(capfd):
    return Cli(capfd)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives the folder that `make` fills. One worker makes it, and the others take that."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base

    def made(name, make):
        with (shared / f"{name}.lock").open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.fstat(lock.fileno()).st_size:
                shutil.rmtree(shared / name, ignore_errors=True)
                (shared / name).mkdir()
                make(shared / name)
                lock.write("made")
        return shared / name

    return made


@pytest.fixture(scope="session")
def trained(made_once):
    """A routing model of the digits. Tests that write beside it take `run`, a copy."""
    pytest.importorskip("torch")  # a Jetson has none
    small = {"preset": "nano", "vlr": 8, "epochs": 4, "device": "cpu"}
    return made_once("routing", lambda folder: edgecaps.train("digits", out=folder, **small))


@pytest.fixture
def run(trained, tmp_path):
    return Path(shutil.copytree(trained, tmp_path / "run"))


@pytest.fixture(scope="session")
def arcface(made_once):
    """An arcface model that has never seen an 8 or a 9."""
    pytest.importorskip("torch")

    def train(folder):
        data = save_digits(folder / "data.npz", step=3, keep="01234567")
        edgecaps.train(data, out=folder / "run", vlr=8, head="arcface", epochs=4, device="cpu")

    return made_once("arcface", train) / "run"


@pytest.fixture(scope="session")
def learnt(made_once):
    """A folder with a self-taught detector and nothing else, and the video beside it."""
    from tests.commands.test_train_detector import film_walkers, use_small_batches

    def train(folder):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            use_small_batches(patch)
            video = film_walkers(folder / "walkers.mp4")
            edgecaps.train_detector(shutil.copy(video, "bare.mp4"), out="run", last=180, steps=600, device="cpu")

    folder = made_once("learnt", train)
    return folder / "run", folder / "walkers.mp4"


@dataclass
class Film:
    path: Path
    actors: list = field(repr=False)


@pytest.fixture(scope="session")
def film(made_once):
    setting = composites.Composite(Size(480, 270), frames=130, objects=8, sides=(12, 16))
    actors = composites.cast(digits("test"), setting)
    return Film(
        made_once("film", lambda folder: composites.film(folder / "scene.mp4", actors, setting)) / "scene.mp4", actors
    )


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("EDGECAPS_TEST_DATA")):
        pytest.skip("needs $EDGECAPS_TEST_DATA, a folder of data that may not be redistributed")
    return Path(folder)


@pytest.fixture
def few_queries(monkeypatch):
    """`profile` times a detector on 720p frames, of which each takes a third of a second."""
    monkeypatch.setattr(latency, "MIN_QUERIES", 1)


@pytest.fixture
def fake_gpu(monkeypatch):
    """Stand-ins for NVIDIA's packages, here and in new processes. What hardware would fail on fails the test."""
    hardware = install(monkeypatch)
    for name, value in standin_environment("gpu").items():
        monkeypatch.setenv(name, value)
    the_gpu.cache_clear()
    yield hardware
    the_gpu.cache_clear()
    hardware.assert_left_in_order()


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def any_gpu(request):
    """The same test on the stand-ins and, under `pytest -m gpu`, on real hardware."""
    if request.param == "stand-in":
        request.getfixturevalue("fake_gpu")
        return
    try:
        the_gpu(), TensorRT.find()
    except edgecaps.UserError:
        pytest.skip("needs an NVIDIA GPU, pycuda and TensorRT")
