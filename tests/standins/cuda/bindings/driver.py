"""The graph calls of cuda-bindings. Every public name here is held to the real package."""

import enum

from tests.standins.hardware import hardware


class CUresult(enum.IntEnum):
    CUDA_SUCCESS = 0
    CUDA_ERROR_OUT_OF_MEMORY = 2
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED = 901


class CUstreamCaptureMode(enum.IntEnum):
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1


class CUgraph:
    def __init__(self, work):
        hardware.alive["graph"] += 1
        self._work = work


class CUgraphExec(CUgraph):
    pass


def _status(call):
    return CUresult.CUDA_SUCCESS if hardware.use(call) else CUresult.CUDA_ERROR_OUT_OF_MEMORY


def cuStreamBeginCapture(hStream, mode):
    hardware.insist(hStream in hardware.streams, "a capture of the default stream")
    hardware.insist(hardware.capture is None and isinstance(mode, CUstreamCaptureMode), "a capture within a capture")
    if not (status := _status("cuStreamBeginCapture")):
        hardware.capture = hStream, []
    return (status,)


def cuStreamEndCapture(hStream):
    hardware.insist(hardware.capture and hardware.capture[0] == hStream, "the end of a capture that never began")
    (_, work), hardware.capture = hardware.capture, None
    if not hardware.use("cuStreamEndCapture"):
        return CUresult.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, None
    return CUresult.CUDA_SUCCESS, CUgraph(work)


def cuGraphInstantiate(hGraph, flags):
    hardware.insist(type(hGraph) is CUgraph and hGraph._work and flags == 0, "an empty or destroyed graph")
    status = _status("cuGraphInstantiate")
    return status, None if status else CUgraphExec(hGraph._work)


def cuGraphLaunch(hGraphExec, hStream):
    hardware.insist(type(hGraphExec) is CUgraphExec and hGraphExec._work, "a launch of a destroyed graph")
    if not (status := _status("cuGraphLaunch")):
        for work in hGraphExec._work:
            if work.__name__ not in hardware.lost_from_graphs:
                hardware.submit(hStream, work)
    return (status,)


def cuGraphDestroy(hGraph):
    hardware.insist(type(hGraph) is CUgraph, "cuGraphDestroy of an executable graph")
    return _destroy(hGraph)


def cuGraphExecDestroy(hGraphExec):
    hardware.insist(type(hGraphExec) is CUgraphExec, "cuGraphExecDestroy of a graph that is not executable")
    return _destroy(hGraphExec)


def _destroy(graph):
    hardware.insist(graph._work is not None, "a graph destroyed twice")
    hardware.release("graph")
    graph._work = None
    return (CUresult.CUDA_SUCCESS,)
