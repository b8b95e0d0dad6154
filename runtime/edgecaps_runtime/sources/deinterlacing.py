"""Deinterlacing, since a moving object is at different places in the two fields of a frame."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import suppress

import av


def deinterlaced(frames: Iterator[av.VideoFrame]) -> Generator[av.VideoFrame, None, None]:
    """Filters from the first interlaced frame on. Each size gets its own filter graph, since a graph takes only one."""
    for _, alike in itertools.groupby(frames, lambda frame: (frame.width, frame.height, frame.format.name)):
        for frame in alike:
            if frame.interlaced_frame:
                yield from _filtered(frame, alike)  # noqa: B031, the filter takes the rest of the group
            else:
                yield frame


def _filtered(first: av.VideoFrame, rest: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    graph = av.filter.Graph()
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=first.time_base)
    bwdif = graph.add("bwdif", "mode=send_frame:deint=interlaced")
    graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
    for frame in itertools.chain([first], rest, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()
