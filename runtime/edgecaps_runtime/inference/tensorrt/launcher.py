"""The launcher, which runs an engine as one CUDA graph for each set of input shapes, or else by plain enqueues."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.inference import Feeds, Tensors, noise
from edgecaps_runtime.inference.ranking import ranked_part
from edgecaps_runtime.inference.tensorrt.cuda_graph import CudaGraph
from edgecaps_runtime.inference.tensorrt.engine import Engine, Shapes
from edgecaps_runtime.types import Array

log = logging.getLogger(__name__)

PLAIN = 0  # the execution context that takes any shapes. Each CUDA graph needs its own, whose shapes never change.
MAX_GRAPHS = 24
TOLERANCE = 1e-3


class _Replay(NamedTuple):
    context: int
    graph: CudaGraph


class Launcher:
    def __init__(self, engine: Engine, cuda_error: type[Exception], *, graphs: bool) -> None:
        self.uses_graphs = graphs
        self.failure: str | None = None  # why CUDA graphs were disabled
        self._engine = engine
        self._cuda_error = cuda_error
        self._replays: dict[frozenset[tuple[str, tuple[int, ...]]], _Replay] = {}
        self._rng = np.random.default_rng(0)

    def capture(self, wanted: Iterable[Shapes]) -> None:
        """Captures a graph for each set of input shapes that has none yet. If one fails, all graphs are disabled."""
        if not self.uses_graphs:
            return
        missing = [shapes for shapes in wanted if frozenset(shapes.items()) not in self._replays]
        new = missing[: MAX_GRAPHS - len(self._replays)]
        # A failure that also happens without a graph is a real error, and must not merely disable the graphs.
        for shapes in new:
            self.run_plain(self._random_feeds(shapes))
        try:
            for shapes in new:
                self._replays[frozenset(shapes.items())] = self._captured(shapes)
            for shapes in new:
                self._check_replay(shapes)
        except (UserError, self._cuda_error) as reason:
            self.failure = str(reason).partition("\n")[0]
            log.warning("Going on without CUDA graphs, which is slower: %s", self.failure)
            self.close()

    def run(self, feeds: Feeds, mark: Callable[[], None] = lambda: None) -> dict[str, Array]:
        """`mark` is called before and after a graph's launch."""
        replay = self._replays.get(frozenset(shapes_of(feeds).items()))
        if replay is None:
            return self.run_plain(feeds, mark)
        self._engine.write(replay.context, feeds)
        mark()
        replay.graph.launch()
        mark()
        return self._engine.read(replay.context)

    def run_plain(
        self, feeds: Feeds, mark: Callable[[], None] = lambda: None, context: int = PLAIN
    ) -> dict[str, Array]:
        self._engine.set_shapes(context, shapes_of(feeds))
        self._engine.write(context, feeds)
        self._engine.enqueue(context, mark)
        return self._engine.read(context)

    def close(self) -> None:
        self.uses_graphs = False
        while self._replays:
            self._replays.popitem()[1].graph.close()
        self._engine.drop_contexts(PLAIN + 1)

    def _captured(self, shapes: Shapes) -> _Replay:
        context = self._engine.add_context(shapes)
        # After a change of shapes, TensorRT's first run allocates and synchronizes, which a capture does not allow.
        self.run_plain(self._random_feeds(shapes), context=context)
        return _Replay(context, CudaGraph(self._engine.stream.handle, partial(self._engine.enqueue, context)))

    def _check_replay(self, shapes: Shapes) -> None:
        feeds = self._random_feeds(shapes)
        replayed = self.run(feeds)  # The graph runs first, so that no buffer holds the right answer yet.
        expected = self.run_plain(feeds)
        for name in expected:
            part = ranked_part(expected[name]) or ...
            if not np.allclose(replayed[name][part], expected[name][part], TOLERANCE, TOLERANCE, equal_nan=True):
                raise UserError(f"a replay gave other {name} than a plain enqueue did.")

    def _random_feeds(self, shapes: Shapes) -> Tensors:
        return {name: noise(shape, self._engine.inputs[name].dtype, self._rng) for name, shape in shapes.items()}


def shapes_of(feeds: Feeds) -> Shapes:
    return {name: array.shape for name, array in feeds.items()}
