"""Storage buffers, append buffers and indirect draw arguments."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from engine.errors import EngineError
from engine.gpu.api import gl
from engine.gpu.context import check_memory, check_thread
from engine.gpu.resource import Resource

_EMPTY_HEADER = np.zeros(4, np.uint32)


def pointer(array: NDArray[Any]) -> ctypes.c_void_p:
    """An array's address. Given an array instead, PyOpenGL may convert and copy it."""
    return ctypes.c_void_p(array.ctypes.data)


def bytes_at(address: int, size: int) -> NDArray[np.uint8]:
    memory: Any = (ctypes.c_ubyte * size).from_address(address)
    return np.frombuffer(memory, np.uint8)


class Buffer(Resource):
    """A storage buffer that holds an array, or so many bytes."""

    def __init__(self, content: int | NDArray[Any], zeroed: bool = True) -> None:
        super().__init__()
        self.size = content.nbytes if isinstance(content, np.ndarray) else int(content)
        if not 0 < self.size <= self._context.limits.buffer_bytes:
            raise EngineError(
                f"a buffer of {self.size:,} bytes is outside this GPU's range, "
                f"1 to {self._context.limits.buffer_bytes:,}"
            )
        handle = self.handle = int(gl.glGenBuffers(1))
        self._hold(lambda: gl.glDeleteBuffers(1, [handle]))
        gl.glBufferData(self.bind_for_copy(), -(-self.size // 16) * 16, None, gl.GL_DYNAMIC_COPY)
        check_memory(f"a buffer of {self.size:,} bytes")
        if isinstance(content, np.ndarray):
            self.write(content)
        elif zeroed:
            # Not glClearBufferSubData: NVIDIA's driver lets that overtake the next write.
            self.write(np.zeros(self.size, np.uint8))

    def bind_for_copy(self) -> int:
        check_thread()
        gl.glBindBuffer(gl.GL_COPY_WRITE_BUFFER, self.handle)
        return int(gl.GL_COPY_WRITE_BUFFER)

    def check_range(self, offset: int, size: int) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise EngineError(
                f"bytes {offset} to {offset + size} are not in a buffer of {self.size}"
            )

    def write(self, array: NDArray[Any], offset: int = 0) -> None:
        array = np.ascontiguousarray(array)
        self.check_range(offset, array.nbytes)
        gl.glBufferSubData(self.bind_for_copy(), offset, array.nbytes, pointer(array))

    def read(
        self, dtype: DTypeLike = np.float32, count: int | None = None, offset: int = 0
    ) -> NDArray[Any]:
        """Copy `count` items from byte `offset` to the host. This waits for the GPU."""
        if count is None:
            count = (self.size - offset) // np.dtype(dtype).itemsize
        array = np.empty(count, dtype)
        self.check_range(offset, array.nbytes)
        if count:
            self._context.readbacks += 1
            gl.glGetBufferSubData(self.bind_for_copy(), offset, array.nbytes, pointer(array))
        return array

    @contextmanager
    def mapped(self, write: bool = False) -> Iterator[NDArray[np.uint8]]:
        """The bytes, to use inside the block. A software renderer makes no copy."""
        self._context.readbacks += 1
        access = gl.GL_MAP_READ_BIT | gl.GL_MAP_WRITE_BIT * write
        address = gl.glMapBufferRange(self.bind_for_copy(), 0, self.size, access)
        try:
            yield bytes_at(address, self.size)
        finally:
            gl.glUnmapBuffer(self.bind_for_copy())

    def copy_from(self, other: "Buffer", size: int, source: int = 0, target: int = 0) -> None:
        """Copy bytes on the GPU, from offset `source` in `other` to offset `target` here."""
        other.check_range(source, size)
        self.check_range(target, size)
        written = self.bind_for_copy()
        gl.glBindBuffer(gl.GL_COPY_READ_BUFFER, other.handle)
        gl.glCopyBufferSubData(gl.GL_COPY_READ_BUFFER, written, source, target, size)


class BufferRange(NamedTuple):
    """Part of a buffer, for a shader to see as a whole one. The offset is a multiple of 256."""

    buffer: Buffer
    offset: int
    size: int


class AppendBuffer(Buffer):
    """A count and a list. In GLSL: `buffer B { uint count; uint spare[3]; Item items[]; };`."""

    HEADER = 16

    def __init__(self, item: DTypeLike, capacity: int) -> None:
        self.item = np.dtype(item)
        self.capacity = capacity
        super().__init__(self.HEADER + self.item.itemsize * capacity, zeroed=False)
        self.clear()

    def clear(self) -> None:
        self.write(_EMPTY_HEADER)

    def read_items(self) -> NDArray[Any]:
        count = int(self.read(np.uint32, 1)[0])
        return self.read(self.item, min(count, self.capacity), self.HEADER)


class DispatchArguments(Buffer):
    """The arguments of an indirect dispatch: work groups in x, y and z."""

    def __init__(self) -> None:
        super().__init__(np.array([0, 1, 1], np.uint32))

    def copy_count(self, items: AppendBuffer) -> None:
        """Run a work group for each item, without the host learning how many there are."""
        self.copy_from(items, 4)


class DrawArguments(Buffer):
    """The arguments of an indirect draw: vertices, instances, first vertex, first instance."""

    def __init__(self, vertices: int = 6) -> None:
        super().__init__(np.array([vertices, 0, 0, 0], np.uint32))

    def copy_count(self, items: AppendBuffer) -> None:
        """Draw an instance for each item, without the host learning how many there are."""
        self.copy_from(items, 4, target=4)
