"""Moving whole frames between the host and the GPU without either waiting for the other."""

import ctypes
import math
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.gpu.api import gl
from engine.gpu.buffers import Buffer, bytes_at
from engine.gpu.context import Context, check_memory, context
from engine.gpu.resource import Resource, owned_by
from engine.gpu.textures import Texture
from engine.host_copy import contiguous_copy, copy_quickly

_LARGEST_STAGED = 64 << 20  # larger pictures are stills, which gain nothing from pinned memory
_MOST_SLOTS = 20  # the queues of a decoder, a look-ahead and an encoder together

Planes = tuple[NDArray[Any], ...]
Layouts = tuple[tuple[tuple[int, ...], Any], ...]


def layouts_of(planes: Planes) -> Layouts:
    return tuple((plane.shape, plane.dtype) for plane in planes)


@lru_cache(16)
def pack_offsets(layouts: Layouts) -> list[int]:
    """Where each plane starts when they lie one after another, and last where they end."""
    offsets = [0]
    for shape, dtype in layouts:
        offsets.append(offsets[-1] + -(-math.prod(shape) * np.dtype(dtype).itemsize // 256) * 256)
    return offsets


class Staging(Resource):
    """Host memory that the GPU reads and writes by itself."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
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
        self.address = gl.glMapBufferRange(gl.GL_COPY_WRITE_BUFFER, 0, size, access)

    def fence(self) -> None:
        """Mark the end of the GPU's use of this memory, and set the GPU going."""
        if self._fences:
            gl.glDeleteSync(self._fences.pop())
        self._fences.append(gl.glFenceSync(gl.GL_SYNC_GPU_COMMANDS_COMPLETE, 0))
        gl.glFlush()

    def wait(self) -> None:
        if self._fences:
            fence = self._fences.pop()
            while gl.glClientWaitSync(fence, 0, 10**8) == gl.GL_TIMEOUT_EXPIRED:
                pass
            gl.glDeleteSync(fence)


class StagedPlanes(tuple[NDArray[Any], ...]):
    """Arrays that lie in a staging buffer, which is reused once they are all dropped."""

    staging: Staging


class StagingPool:
    """`stage` may be called on any thread; the rest needs the GL context."""

    def __init__(self, device: Context) -> None:
        self.usable = device.tuning.own_memory and "GL_ARB_buffer_storage" in device.extensions
        self._slots: weakref.WeakSet[Staging] = weakref.WeakSet()
        self._free: deque[Staging] = deque()
        self._dropped: deque[Staging] = deque()
        self._copying = threading.Lock()
        device.on_close.append(self._close)

    def _close(self) -> None:
        with self._copying:
            self.usable = False

    def claim(self, layouts: Layouts) -> StagedPlanes | None:
        offsets = pack_offsets(layouts)
        try:
            while (staging := self._free.popleft()).size < offsets[-1]:
                pass  # that one is dropped, to make way for a larger one
        except IndexError:
            return None
        memory = bytes_at(staging.address, staging.size)
        weakref.finalize(memory, self._dropped.append, staging)
        planes = StagedPlanes(
            np.ndarray(shape, dtype, memory, offset)
            for (shape, dtype), offset in zip(layouts, offsets, strict=False)
        )
        planes.staging = staging
        return planes

    def stage(self, planes: Planes, hurry: bool = False) -> Planes:
        """The planes copied to where the GPU can fetch them, if a buffer is free."""
        with self._copying:
            staged = self.claim(layouts_of(planes)) if self.usable else None
            if staged and hurry:
                copy_quickly(staged, planes)
            elif staged:  # a decoder is ahead anyway, and its cores are the encoder's too
                for target, plane in zip(staged, planes, strict=True):
                    np.copyto(target, plane)
        return staged or planes

    def make_room(self, size: int) -> None:
        """See that a buffer of this size is free, if one may be."""
        while self._dropped:
            self._dropped[0].wait()
            self._free.append(self._dropped.popleft())
        # Another thread may be taking from the list, so a copy is searched.
        if not self.usable or any(staging.size >= size for staging in self._free.copy()):
            return
        if len(self._slots) >= _MOST_SLOTS:
            self._free.clear()  # they are all too small
        if size <= _LARGEST_STAGED and len(self._slots) < _MOST_SLOTS:
            with owned_by(None):
                staging = Staging(size)
            self._slots.add(staging)
            self._free.appendleft(staging)


@lru_cache(1)
def _pool_of(device: Context) -> StagingPool:
    return StagingPool(device)


def staging_pool() -> StagingPool:
    return _pool_of(context())


def upload(target: Texture | Buffer, planes: Planes) -> None:
    """Send one plane to a texture, or several to a buffer at their `pack_offsets`."""
    pool, offsets = staging_pool(), pack_offsets(layouts_of(planes))
    if not isinstance(planes, StagedPlanes):
        pool.make_room(offsets[-1])
        planes = pool.stage(planes, hurry=True)
    if isinstance(planes, StagedPlanes):
        source = gl.GL_PIXEL_UNPACK_BUFFER
        gl.glBindBuffer(source, planes.staging.handle)
        if isinstance(target, Texture):
            target.unpack(ctypes.c_void_p(0), rgb=planes[0].shape[2:] == (3,))
        else:
            gl.glCopyBufferSubData(source, target.bind_for_copy(), 0, 0, offsets[-1])
        gl.glBindBuffer(source, 0)
        planes.staging.fence()
    elif isinstance(target, Texture):
        target.write(planes[0])
    else:
        for plane, offset in zip(planes, offsets, strict=False):
            target.write(plane, offset)
    pool.make_room(offsets[-1])  # so that the decoder's thread finds a buffer for its next frame


class Download:
    """Textures' pixels on their way to the host."""

    def __init__(self, textures: Sequence[Texture], rgb: bool = False) -> None:
        pool = staging_pool()
        layouts: Layouts = tuple((each.shape_as(rgb), each.dtype) for each in textures)
        offsets = pack_offsets(layouts)
        pool.make_room(offsets[-1])
        self._planes: Planes = pool.claim(layouts) or tuple(each.read(rgb) for each in textures)
        if isinstance(self._planes, StagedPlanes):
            gl.glBindBuffer(gl.GL_PIXEL_PACK_BUFFER, self._planes.staging.handle)
            for texture, offset in zip(textures, offsets, strict=False):
                texture.pack(ctypes.c_void_p(offset), rgb)
            gl.glBindBuffer(gl.GL_PIXEL_PACK_BUFFER, 0)
            self._planes.staging.fence()

    def take(self) -> Planes:
        if isinstance(self._planes, StagedPlanes):
            self._planes.staging.wait()
        return self._planes

    def keep(self) -> Planes:
        """As `take`, in memory of their own, which outlasts the context."""
        planes = self.take()
        return tuple(map(contiguous_copy, planes)) if isinstance(planes, StagedPlanes) else planes


class LateCount:
    """An append buffer's count, which arrives while the GPU goes on, for the next frame to use."""

    def __init__(self) -> None:
        self._staging = Staging(16)

    def send(self, items: Buffer) -> None:
        gl.glBindBuffer(gl.GL_COPY_READ_BUFFER, items.handle)
        gl.glBindBuffer(gl.GL_COPY_WRITE_BUFFER, self._staging.handle)
        gl.glCopyBufferSubData(gl.GL_COPY_READ_BUFFER, gl.GL_COPY_WRITE_BUFFER, 0, 0, 4)
        self._staging.fence()

    def take(self) -> int:
        self._staging.wait()
        return int(bytes_at(self._staging.address, 4).view(np.uint32)[0])
