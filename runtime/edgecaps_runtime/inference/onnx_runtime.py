"""onnxruntime, on CUDA where it is built for it and on the CPU otherwise."""

import json
import logging
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import onnxruntime

from edgecaps_runtime.inference.metadata import INPUT, METADATA_KEY, ModelInfo
from edgecaps_runtime.inference.model_file import damaged_model
from edgecaps_runtime.system.machine import usable_cores
from edgecaps_runtime.types import Array, Shape

log = logging.getLogger(__name__)

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
MAX_THREADS = 4  # more only wait for each other on a network this small


def session_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle spinning starves video decoding
    options.add_session_config_entry("session.x64quantprecision", "1")  # INT8 sums saturate without VNNI
    return options


class OnnxRuntimeBackend:
    def __init__(self, model: bytes, name: object, *, cuda: bool = False, threads: int | None = None) -> None:
        cuda = cuda and CUDA in onnxruntime.get_available_providers()
        self._model, self._providers = model, [CUDA, CPU] if cuda else [CPU]
        self._threads = threads or min(usable_cores(), MAX_THREADS)
        try:
            self._session = self._open()
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise damaged_model(name) from error
        on_cuda = CUDA in self._session.get_providers()
        if cuda and not on_cuda:
            log.warning("onnxruntime could not start CUDA and runs on the CPU. See: edgecaps doctor")
        self.name = f"onnxruntime ({'CUDA' if on_cuda else 'CPU'})"
        self.info = ModelInfo.from_json(self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY), name)
        self.shape = Shape(*self._session.get_inputs()[0].shape[1:])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, crops: Array) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(self._outputs, {INPUT: crops}), strict=True))

    def time_phases(self, crops: Array) -> dict[str, float]:
        start = time.perf_counter()
        self.run(crops)
        return {"latency": (time.perf_counter() - start) * 1000}

    def time_layers(self, crops: Array, repeats: int) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            session = self._open(profile_prefix=f"{folder}/profile")
            for _ in range(repeats + 1):
                session.run(None, {INPUT: crops})
            events = json.loads(Path(session.end_profiling()).read_bytes())
        times: dict[str, list[float]] = defaultdict(list)
        for event in events:
            if event["name"].endswith("_kernel_time"):
                times[event["name"].removesuffix("_kernel_time")].append(event["dur"] / 1000)
        return {layer: sum(runs[1:]) / repeats for layer, runs in times.items()}  # the first run allocates

    def close(self) -> None:
        self._session = None

    def _open(self, profile_prefix: str | None = None) -> Any:
        options = session_options(self._threads)
        if profile_prefix:
            options.enable_profiling, options.profile_file_prefix = True, profile_prefix
        return onnxruntime.InferenceSession(self._model, options, providers=self._providers)
