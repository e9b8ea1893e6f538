"""A depth buffer, so that the nearer of two solids hides the further."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from engine.gpu.api import gl
from engine.gpu.context import check_memory, check_thread
from engine.gpu.resource import Resource
from engine.gpu.textures import Texture


class DepthTarget(NamedTuple):
    """A texture with a depth buffer, for `DrawProgram.draw`."""

    framebuffer: int
    size: tuple[int, int]

    def bind_as_target(self) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer)
        gl.glViewport(0, 0, *self.size)


class Depth(Resource):
    """It takes the size of the texture that it is used with. Smaller z is nearer."""

    def __init__(self) -> None:
        super().__init__()
        framebuffer = self._framebuffer = int(gl.glGenFramebuffers(1))
        storage = self._storage = int(gl.glGenRenderbuffers(1))

        def delete() -> None:
            gl.glDeleteFramebuffers(1, [framebuffer])
            gl.glDeleteRenderbuffers(1, [storage])

        self._hold(delete)
        self._size, self._stale = (0, 0), True

    def clear(self) -> None:
        self._stale = True  # put off, so that a frame with no solids pays nothing

    @contextmanager
    def over(self, texture: Texture, write: bool = True) -> Iterator[DepthTarget]:
        """Draws on what this gives show only where nothing is nearer. `write` leaves their own."""
        check_thread()
        target = DepthTarget(self._framebuffer, texture.size)
        target.bind_as_target()
        if self._size != texture.size:
            self._resize(texture.size)
        # Each time, since a resized texture may be given its old handle again.
        gl.glFramebufferTexture(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, texture.handle, 0)
        if self._stale:
            gl.glClear(gl.GL_DEPTH_BUFFER_BIT)
            self._stale = False
        gl.glEnable(gl.GL_DEPTH_TEST)
        gl.glDepthFunc(gl.GL_LEQUAL)
        gl.glDepthMask(write)
        try:
            yield target
        finally:
            gl.glDepthMask(True)
            gl.glDisable(gl.GL_DEPTH_TEST)

    def _resize(self, size: tuple[int, int]) -> None:
        kind = gl.GL_RENDERBUFFER
        gl.glBindRenderbuffer(kind, self._storage)
        gl.glRenderbufferStorage(kind, gl.GL_DEPTH_COMPONENT24, *size)
        check_memory(f"the depth of a {size[0]}×{size[1]} picture")
        gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, gl.GL_DEPTH_ATTACHMENT, kind, self._storage)
        self._size, self._stale = size, True
