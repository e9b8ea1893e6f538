"""Timing GPU work without waiting for it."""

import ctypes
from collections import deque

from engine.gpu.api import gl
from engine.gpu.context import check_thread
from engine.gpu.resource import Resource

_SPANS_IN_FLIGHT = 4


class GpuTimer(Resource):
    """Times the GPU work submitted inside `with timer:`. Timers may nest."""

    def __init__(self) -> None:
        super().__init__()
        queries = [int(query) for query in gl.glGenQueries(2 * _SPANS_IN_FLIGHT)]
        self._hold(lambda: gl.glDeleteQueries(len(queries), queries))
        self._spans = deque(zip(queries[::2], queries[1::2], strict=True))
        self._unread = 0
        self._seconds = 0.0

    def __enter__(self) -> "GpuTimer":
        self._poll()
        self._spans.rotate(1)
        gl.glQueryCounter(self._spans[0][0], gl.GL_TIMESTAMP)
        return self

    def __exit__(self, *_: object) -> None:
        gl.glQueryCounter(self._spans[0][1], gl.GL_TIMESTAMP)
        self._unread = min(self._unread + 1, _SPANS_IN_FLIGHT - 1)

    @property
    def seconds(self) -> float:
        """The latest span that the GPU has finished, which is usually a frame or two old."""
        self._poll()
        return self._seconds

    def _poll(self) -> None:
        check_thread()
        while self._unread:
            begin, end = self._spans[self._unread - 1]
            if not _query(end, gl.GL_QUERY_RESULT_AVAILABLE):
                return
            elapsed = _query(end, gl.GL_QUERY_RESULT) - _query(begin, gl.GL_QUERY_RESULT)
            self._seconds = elapsed / 1e9
            self._unread -= 1


def _query(query: int, what: int) -> int:
    value = ctypes.c_uint64()
    gl.glGetQueryObjectui64v(query, what, ctypes.byref(value))
    return value.value
