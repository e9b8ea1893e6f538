"""Moving whole frames between the host and the GPU without either waiting for the other."""

import ctypes
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.gpu.api import gl
from engine.gpu.buffers import bytes_at
from engine.gpu.context import check_memory, context
from engine.gpu.resource import Resource
from engine.gpu.textures import Texture

_LARGEST_STAGED = 64 << 20  # larger pictures are stills, which gain nothing from pinned memory


class Staging(Resource):
    """Host memory that the GPU reads and writes by itself."""

    def __init__(self, size: int) -> None:
        super().__init__()
        handle = self.handle = int(gl.glGenBuffers(1))
        fences: list[Any] = []
        self._fences = fences

        def delete() -> None:
            if fences:
                gl.glDeleteSync(fences.pop())
            gl.glDeleteBuffers(1, [handle])

        self._hold(delete)
        access = gl.GL_MAP_READ_BIT | gl.GL_MAP_WRITE_BIT
        access |= gl.GL_MAP_PERSISTENT_BIT | gl.GL_MAP_COHERENT_BIT
        gl.glBindBuffer(gl.GL_COPY_WRITE_BUFFER, handle)
        gl.glBufferStorage(gl.GL_COPY_WRITE_BUFFER, size, None, access | gl.GL_CLIENT_STORAGE_BIT)
        check_memory("a frame in transfer")
        self.bytes = bytes_at(gl.glMapBufferRange(gl.GL_COPY_WRITE_BUFFER, 0, size, access), size)

    def view(self, texture: Texture, offset: int) -> NDArray[Any]:
        return np.ndarray(texture.shape, texture.dtype, self.bytes, offset)

    def fence(self) -> None:
        self._fences.append(gl.glFenceSync(gl.GL_SYNC_GPU_COMMANDS_COMPLETE, 0))

    def wait(self) -> None:
        if self._fences:
            fence = self._fences.pop()
            flush = gl.GL_SYNC_FLUSH_COMMANDS_BIT
            while gl.glClientWaitSync(fence, flush, 10**8) == gl.GL_TIMEOUT_EXPIRED:
                pass
            gl.glDeleteSync(fence)


class _Ring:
    """Staging buffers used in turn, so that the host fills one while the GPU drains another."""

    def __init__(self) -> None:
        self._slots: deque[Staging] = deque(maxlen=3)

    def next(self, textures: Sequence[Texture]) -> tuple[Staging, list[int]] | None:
        """A free buffer and each texture's offset in it, or None where staging is no gain."""
        offsets = [0]
        for texture in textures:
            size = texture.width * texture.height * texture.channels * texture.dtype(0).nbytes
            offsets.append(offsets[-1] + -(-size // 256) * 256)
        size, device = offsets.pop(), context()
        if device.software or size > _LARGEST_STAGED:
            return None
        if "GL_ARB_buffer_storage" not in device.extensions:
            return None
        if len(self._slots) == self._slots.maxlen and self._slots[0].bytes.size >= size:
            self._slots.rotate(-1)
            self._slots[-1].wait()
        else:
            self._slots.append(Staging(size))
        return self._slots[-1], offsets


class Uploader:
    def __init__(self) -> None:
        self._ring = _Ring()

    def upload(self, textures: Sequence[Texture], planes: Sequence[NDArray[Any]]) -> None:
        slot = self._ring.next(textures)
        if slot is None:
            for texture, plane in zip(textures, planes, strict=True):
                texture.write(plane)
            return
        staging, offsets = slot
        gl.glBindBuffer(gl.GL_PIXEL_UNPACK_BUFFER, staging.handle)
        for texture, plane, offset in zip(textures, planes, offsets, strict=True):
            np.copyto(staging.view(texture, offset), plane)
            texture.unpack(ctypes.c_void_p(offset))
            gl.glFlush()  # this plane crosses the bus while the next is copied
        gl.glBindBuffer(gl.GL_PIXEL_UNPACK_BUFFER, 0)
        staging.fence()


class Download:
    """Pixels on their way to the host. Take them before starting two more downloads."""

    def __init__(self, planes: list[NDArray[Any]], staging: Staging | None = None) -> None:
        self._planes, self._staging = planes, staging

    def take(self) -> list[NDArray[Any]]:
        if self._staging is None:
            return self._planes
        self._staging.wait()
        return [plane.copy() for plane in self._planes]


class Downloader:
    def __init__(self) -> None:
        self._ring = _Ring()

    def start(self, textures: Sequence[Texture]) -> Download:
        slot = self._ring.next(textures)
        if slot is None:
            return Download([texture.read() for texture in textures])
        staging, offsets = slot
        gl.glBindBuffer(gl.GL_PIXEL_PACK_BUFFER, staging.handle)
        for texture, offset in zip(textures, offsets, strict=True):
            texture.pack(ctypes.c_void_p(offset))
        gl.glBindBuffer(gl.GL_PIXEL_PACK_BUFFER, 0)
        staging.fence()
        gl.glFlush()
        return Download(list(map(staging.view, textures, offsets)), staging)
