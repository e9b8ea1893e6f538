"""Turning interlaced frames into whole ones, one for one."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from typing import TypeVar

import av
from av.filter import Graph

Label = TypeVar("Label")

_SMALLEST_SIDE = 16  # the filter refuses planes of a few pixels


def deinterlaced(
    frames: Iterator[tuple[av.VideoFrame, Label]],
) -> Iterator[tuple[av.VideoFrame, Label]]:
    """Progressive frames pass untouched. Each frame keeps the label that it came with."""
    graph: Graph | None = None
    built_for = None
    labels = deque[Label]()

    def push(graph: Graph, frame: av.VideoFrame | None) -> Iterator[tuple[av.VideoFrame, Label]]:
        graph.vpush(frame)
        while len(labels) > (frame is not None):  # the filter looks one frame ahead
            yield graph.vpull(), labels.popleft()

    for frame, label in frames:
        if graph and _layout(frame) != built_for:
            yield from push(graph, None)
            graph = None
        if not graph and frame.interlaced_frame and min(_layout(frame)[:2]) >= _SMALLEST_SIDE:
            graph, built_for = _graph(frame), _layout(frame)
        if graph:
            labels.append(label)
            frame.pts = frame.pts or 0  # the filter holds back a frame that has none
            yield from push(graph, frame)
        else:
            yield frame, label
    if graph:
        yield from push(graph, None)


def _layout(frame: av.VideoFrame) -> tuple[int, int, str]:
    return frame.width, frame.height, frame.format.name


def _graph(first: av.VideoFrame) -> Graph:
    graph = Graph()
    graph.link_nodes(
        graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=Fraction(1)
        ),
        graph.add("bwdif", mode="send_frame", deint="interlaced"),
        graph.add("buffersink"),
    ).configure()
    return graph
