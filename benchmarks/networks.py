"""The speed of routing and of whole models. Time does not depend on training, so most weights here are random."""

import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import onnxruntime
import torch

import edgecaps
from benchmarks.baselines import textbook_routing
from benchmarks.tables import Ratio
from benchmarks.timing import side_by_side
from edgecaps.data.stats import DatasetStats
from edgecaps.model import heads
from edgecaps.model.capsules import route, route_by_votes
from edgecaps.model.objective import Objective
from edgecaps.training.defaults import choose_settings
from edgecaps_export.graphs import probe_crops
from edgecaps_export.trace import trace
from edgecaps_runtime.imaging.framing import Framing
from edgecaps_runtime.inference.integer_convolutions import with_integer_convolutions
from edgecaps_runtime.inference.onnx_runtime import session_options
from edgecaps_runtime.inference.recognizer import to_input
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Size

BATCH = 32


class RoutingLayer(torch.nn.Module):
    def __init__(self, routing: Callable[..., torch.Tensor], weights: torch.Tensor) -> None:
        super().__init__()
        self.routing, self.weights = routing, torch.nn.Parameter(weights)

    def forward(self, primary: torch.Tensor) -> torch.Tensor:
        return self.routing(primary, self.weights, 3)


def runner(model: bytes, crops: np.ndarray, *, may_overflow: bool = True) -> Callable[[], np.ndarray]:
    options = session_options(usable_cores(), may_overflow=may_overflow)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    session.run(None, {"crops": crops})
    return lambda: session.run(None, {"crops": crops})[0]


def exported(module: torch.nn.Module, example: torch.Tensor) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        axes = {"crops": {0: "batch"}}
        torch.onnx.export(
            module.eval(), (example,), file, input_names=["crops"], dynamic_axes=axes, opset_version=17, dynamo=False
        )
    return file.getvalue()


def objective(side: int, channels: int, classes: int = 10, **options: object) -> Objective:
    settings = choose_settings(options, DatasetStats(Size(side, side), channels, Framing(), False), 10_000)
    return Objective(settings.architecture(), settings, classes)


def routing() -> Iterator[Ratio]:
    weights, primary = 0.05 * torch.randn(10, 8, 1152, 16), 0.3 * torch.randn(BATCH, 8, 1152)
    graphs = [exported(RoutingLayer(form, weights), primary[:2]) for form in (textbook_routing, route_by_votes)]
    for batch in 1, BATCH:
        slow, fast = (runner(graph, primary[:batch].numpy()) for graph in graphs)
        np.testing.assert_allclose(slow(), fast(), atol=1e-4)
        times = side_by_side(slow, fast, rounds=15, repeats=max(20 // batch, 1))
        yield Ratio(f"Exported routing, 1,152 x 10, batch {batch}", "textbook form", *times)

    def step(layer: RoutingLayer) -> None:
        torch.autograd.grad(layer(primary.requires_grad_()).square().sum(), (primary, layer.weights))

    times = side_by_side(*(partial(step, RoutingLayer(form, weights)) for form in (textbook_routing, route)), rounds=9)
    yield Ratio(f"A training step of that layer, batch {BATCH}", "textbook form", *times)


def models(run: Path) -> Iterator[Ratio]:
    recognizer = edgecaps.Recognizer(run, "onnxruntime")
    pixels, classes = probe_crops(recognizer.crop_shape, BATCH), len(recognizer.classes)
    crops, vlr = (
        to_input(pixels),
        f"{recognizer.info.smallest_side or recognizer.crop_shape.size}-{recognizer.crop_shape.size}",
    )

    def untrained(**options: object) -> Callable[[], np.ndarray]:
        network = objective(32, recognizer.crop_shape.channels, classes, vlr=vlr, **options).network
        info = replace(recognizer.info, head=str(options.get("head", "routing")))
        return runner(trace(network, recognizer.crop_shape, info).SerializeToString(), crops)

    files = {precision: edgecaps.export(run, precision=precision).model for precision in ("fp32", "fp16", "int8")}
    ours = {precision: runner(file.read_bytes(), crops) for precision, file in files.items()}
    with mock.patch.object(heads, "route_by_votes", textbook_routing):
        papers = untrained(preset="directcapsnet")
    # edgecaps rewrites an INT8 graph as it opens it, and bare onnxruntime would run that graph more slowly.
    ours["int8"] = runner(with_integer_convolutions(files["int8"].read_bytes()), crops, may_overflow=False)
    times = dict(zip(ours, side_by_side(*ours.values(), rounds=15, repeats=20), strict=True))
    fastest = min(times, key=times.__getitem__)
    yield Ratio(f"The default model in INT8, batch {BATCH}", "in FP32", times["fp32"], times["int8"])
    times = side_by_side(papers, lambda: [ours[fastest]() for _ in range(50)], rounds=9)
    name = f"The default model in {fastest.upper()}, batch {BATCH}"
    yield Ratio(name, "`--preset directcapsnet`, textbook form", times[0], times[1] / 50)
    times = side_by_side(untrained(head="linear"), ours["fp32"], rounds=41, repeats=20)
    yield Ratio(f"The default model in FP32, batch {BATCH}", "`--head linear`", *times)
    eight = objective(32, recognizer.crop_shape.channels, classes, vlr=8)
    graph = trace(eight.network, eight.settings.vlr_shape, replace(recognizer.info, smallest_side=None))
    default = runner(graph.SerializeToString(), to_input(probe_crops(eight.settings.vlr_shape, BATCH)))
    times = side_by_side(default, untrained(preset="nano"), rounds=41, repeats=20)
    yield Ratio(f"`--preset nano`, batch {BATCH}", "`--vlr 8` on `edge`", *times)
    times = side_by_side(ours["fp32"], partial(recognizer.scores, pixels), rounds=101, repeats=10)
    yield Ratio(f"`Recognizer.scores`, batch {BATCH}", "bare onnxruntime", *times)


def single_capsule() -> Iterator[Ratio]:
    """Compares the training time of the arcface and routing heads, as in Table IV of Ohta et al."""

    def trainer(side: int, channels: int, head: str) -> Callable[[], None]:
        model = objective(side, channels, preset="capsnet", head=head, vlr=side)
        optimizer = torch.optim.Adam(model.parameters(), fused=True)
        images, target = torch.rand(BATCH, channels, side, side), torch.randint(10, (BATCH,))

        def step() -> None:
            optimizer.zero_grad()
            sum(model(images, images, target)[0].values()).backward()
            optimizer.step()

        return step

    for side, channels in (28, 1), (32, 3):
        times = side_by_side(trainer(side, channels, "routing"), trainer(side, channels, "arcface"), rounds=24)
        yield Ratio(f"A training step of `--preset capsnet --head arcface`, {side}x{side}", "`--head routing`", *times)
