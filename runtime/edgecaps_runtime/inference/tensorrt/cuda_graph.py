"""A CUDA graph: work that is captured from a stream once, and then launched with a single call.

pycuda has no graph calls, so this uses cuda-bindings. Its driver API works with any CUDA 12 or 13 driver, whereas its
runtime API would need a driver as new as the package.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from edgecaps_runtime.errors import UserError
from edgecaps_runtime.system.machine import require


class CudaGraph:
    def __init__(self, stream: int, enqueue: Callable[[], None]) -> None:
        self._driver: Any = require("cuda.bindings.driver")
        self._stream = stream
        # The capture mode is thread-local, so that other threads' work on the GPU cannot invalidate the capture.
        self._call("cuStreamBeginCapture", stream, self._driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
        with ExitStack() as cleanup:
            try:
                enqueue()
            finally:  # The capture must end even after an error, or the stream would stay in capture mode.
                (graph,) = self._call("cuStreamEndCapture", stream)
                cleanup.callback(self._call, "cuGraphDestroy", graph)
            (self._executable,) = self._call("cuGraphInstantiate", graph, 0)

    def launch(self) -> None:
        self._call("cuGraphLaunch", self._executable, self._stream)

    def close(self) -> None:
        self._call("cuGraphExecDestroy", self._executable)

    def _call(self, name: str, *arguments: object) -> list[Any]:
        try:
            status, *results = getattr(self._driver, name)(*arguments)
        except RuntimeError as error:  # The driver library, or this function in it, was not found.
            raise UserError(f"{name} failed: {error}") from error
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise UserError(f"{name} failed with {status.name}.")
        return list(results)
