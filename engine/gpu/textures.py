"""Textures. Row 0 is the top of the picture, as in NumPy; only the window flips."""

import ctypes
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from engine.errors import EngineError
from engine.gpu.api import gl
from engine.gpu.buffers import pointer
from engine.gpu.context import check_memory, check_thread
from engine.gpu.resource import Resource

Format = Literal["rgba8", "rgba32f", "r8", "r32f"]
_LAYOUTS: dict[str, tuple[int, type[np.generic], str]] = {
    "rgba8": (4, np.uint8, "GL_UNSIGNED_BYTE"),
    "rgba32f": (4, np.float32, "GL_FLOAT"),
    "r8": (1, np.uint8, "GL_UNSIGNED_BYTE"),
    "r32f": (1, np.float32, "GL_FLOAT"),
}


class Target:
    """Something to draw on."""

    def bind_as_target(self) -> None:
        raise NotImplementedError

    def clear(self, color: tuple[float, float, float, float] = (0, 0, 0, 1)) -> None:
        self.bind_as_target()
        gl.glClearColor(*color)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)


class Texture(Resource, Target):
    """An image that shaders can sample, write and draw on. Its content starts undefined."""

    def __init__(
        self,
        width: int,
        height: int,
        format: Format = "rgba8",
        mipmaps: bool = False,
        repeat: bool = False,
    ) -> None:
        super().__init__()
        self.format = format
        self.mipmaps, self._repeat = mipmaps, repeat
        self.channels, self.dtype, gl_type = _LAYOUTS[format]
        self.internal_format = getattr(gl, f"GL_{format.upper()}")
        self._gl_type = getattr(gl, gl_type)
        self.size = (0, 0)
        self.resize(width, height)

    @property
    def width(self) -> int:
        return self.size[0]

    @property
    def height(self) -> int:
        return self.size[1]

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, self.width, 4) if self.channels == 4 else (self.height, self.width)

    def shape_as(self, rgb: bool) -> tuple[int, ...]:
        return (self.height, self.width, 3) if rgb else self.shape

    def resize(self, width: int, height: int) -> None:
        """Change the size, which discards the content."""
        check_thread()
        if (width, height) == self.size:
            return
        limit = self._context.limits.texture_size
        if not (0 < width <= limit and 0 < height <= limit):
            raise EngineError(f"{width}×{height} is outside this GPU's limit of {limit} a side")
        if self._finalizer:
            self._finalizer()
            self._context.collect()
        handle = self.handle = int(gl.glGenTextures(1))
        framebuffers: list[int] = []
        self._framebuffers = framebuffers

        def delete() -> None:
            if framebuffers:
                gl.glDeleteFramebuffers(1, framebuffers)
            gl.glDeleteTextures(1, [handle])

        self._hold(delete)
        self.size = (0, 0)
        target = self._bind()
        levels = max(width, height).bit_length() if self.mipmaps else 1
        gl.glTexStorage2D(target, levels, self.internal_format, width, height)
        check_memory(f"a {width}×{height} picture")
        self.size = (width, height)
        shrink = gl.GL_LINEAR_MIPMAP_LINEAR if self.mipmaps else gl.GL_LINEAR
        gl.glTexParameteri(target, gl.GL_TEXTURE_MIN_FILTER, shrink)
        for axis in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
            gl.glTexParameteri(target, axis, gl.GL_REPEAT if self._repeat else gl.GL_CLAMP_TO_EDGE)

    def _bind(self) -> int:
        check_thread()
        gl.glBindTexture(gl.GL_TEXTURE_2D, self.handle)
        return int(gl.GL_TEXTURE_2D)

    def _transfer(self, rgb: bool) -> tuple[int, int]:
        return gl.GL_RGB if rgb else gl.GL_RGBA if self.channels == 4 else gl.GL_RED, self._gl_type

    def write(self, pixels: NDArray[Any]) -> None:
        """Upload an array of this texture's shape and type. RGB in place of RGBA is opaque."""
        check_thread()
        rgb = self.channels == 4 and pixels.shape[2:] == (3,)
        if pixels.shape != self.shape_as(rgb) or pixels.dtype != self.dtype:
            raise EngineError(
                f"this texture takes {np.dtype(self.dtype)} of shape {self.shape}, "
                f"not {pixels.dtype} of shape {pixels.shape}"
            )
        pixel_bytes = pixels[:1, :1].nbytes
        # Decoders pad their rows, and GL can step over that without a copy.
        row_length, rest = divmod(pixels.strides[0], pixel_bytes)
        if rest or row_length < self.width or not pixels[0].flags.c_contiguous:
            pixels = pixels.copy()
        gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, pixels.strides[0] // pixel_bytes)
        self.unpack(pointer(pixels), rgb)
        gl.glPixelStorei(gl.GL_UNPACK_ROW_LENGTH, 0)

    def unpack(self, address: ctypes.c_void_p, rgb: bool = False) -> None:
        gl.glTexSubImage2D(self._bind(), 0, 0, 0, *self.size, *self._transfer(rgb), address)
        self.make_mipmaps()

    def pack(self, address: ctypes.c_void_p, rgb: bool = False) -> None:
        self._context.readbacks += 1
        gl.glGetTexImage(self._bind(), 0, *self._transfer(rgb), address)

    def read(self, rgb: bool = False) -> NDArray[Any]:
        """Copy the pixels to the host. This waits for the GPU."""
        pixels = np.empty(self.shape_as(rgb), self.dtype)
        self.pack(pointer(pixels), rgb)
        return pixels

    def copy_from(self, other: "Texture") -> None:
        """Take the size and pixels of a texture of the same format."""
        if other.format != self.format:
            raise EngineError(
                f"cannot copy {other.format} pixels to a {self.format} texture; "
                "draw them with a shader to convert them"
            )
        self.resize(*other.size)
        origin = (gl.GL_TEXTURE_2D, 0, 0, 0, 0)
        gl.glCopyImageSubData(other.handle, *origin, self.handle, *origin, *self.size, 1)
        self.make_mipmaps()

    def make_mipmaps(self) -> None:
        """Bring them up to date, if it has any, after a shader has drawn on it."""
        if self.mipmaps:
            gl.glGenerateMipmap(self._bind())

    def bind_as_target(self) -> None:
        check_thread()
        first_use = not self._framebuffers
        if first_use:
            self._framebuffers.append(int(gl.glGenFramebuffers(1)))
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffers[0])
        if first_use:
            gl.glFramebufferTexture(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, self.handle, 0)
        gl.glViewport(0, 0, *self.size)


class Screen(Target):
    """The window, as something to draw on."""

    def __init__(self, window: Any) -> None:
        self._window = window

    @property
    def size(self) -> tuple[int, int]:
        width, height = self._window.get_framebuffer_size()
        return max(width, 1), max(height, 1)

    def bind_as_target(self) -> None:
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)
        gl.glViewport(0, 0, *self.size)
