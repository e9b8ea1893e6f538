"""The process's one OpenGL context, in a window or headless."""

import ctypes
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from engine.errors import EngineError
from engine.gpu.api import calls_that_keep_the_gil, debugging, gl
from engine.gpu.tuning import tuning_for

_DRIVER_FIX = (
    "Install or update the graphics driver. On Debian or "
    "Ubuntu, these are enough even with no GPU: "
    "sudo apt-get install libegl1 libgl1 libopengl0 libgl1-mesa-dri libxrender1"
)
_NVIDIA_EXTENSIONS, _SM_COUNT = {"GL_NV_gpu_shader5", "GL_NV_shader_thread_group"}, 0x933B
_INPUT_EVENTS = ("on_key", "on_mouse", "on_text", "on_file", "on_close", "on_deactivate")
T = TypeVar("T")


@dataclass(frozen=True)
class DeviceLimits:
    """What the driver allows. The defaults are the least that OpenGL 4.3 promises."""

    texture_size: int = 16384
    buffer_bytes: int = 1 << 24
    shared_bytes: int = 32768
    groups: int = 65535
    units: int = 32
    """Compute units, or a guess at them."""
    halves: bool = False
    """It multiplies pairs of 16-bit floats."""
    waits: bool = False
    """A work group may wait for one that started before it. OpenGL does not promise this."""


class Context:
    def __init__(self, window: Any) -> None:
        self.window = window
        self.renderer: str = gl.glGetString(gl.GL_RENDERER).decode()
        self.version: str = gl.glGetString(gl.GL_VERSION).decode()
        self.tuning = tuning_for(self.renderer)
        self.thread = threading.current_thread()
        self.limits = DeviceLimits(
            texture_size=_integer(gl.GL_MAX_TEXTURE_SIZE),
            buffer_bytes=min(_integer(gl.GL_MAX_SHADER_STORAGE_BLOCK_SIZE), 2**31 - 1),
            shared_bytes=_integer(gl.GL_MAX_COMPUTE_SHARED_MEMORY_SIZE),
            groups=int(gl.glGetIntegeri_v(gl.GL_MAX_COMPUTE_WORK_GROUP_COUNT, 0)[0]),
        )
        if "NVIDIA" in self.version and self.extensions >= _NVIDIA_EXTENSIONS:
            self.limits = replace(self.limits, units=_integer(_SM_COUNT), halves=True, waits=True)
        self.readbacks = 0
        """How often anything was copied from the GPU to the host."""
        self.drawing = False
        """Whether anything was drawn since the last dispatch."""
        self.live: Counter[str] = Counter()
        self.garbage: list[Callable[[], None]] = []
        self.on_close: list[Callable[[], None]] = []
        self._empty_vertex_array = gl.glGenVertexArrays(1)
        gl.glBindVertexArray(self._empty_vertex_array)
        gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)
        gl.glPixelStorei(gl.GL_PACK_ALIGNMENT, 1)
        gl.glDisable(gl.GL_DITHER)
        if sys.platform == "linux" and self.tuning.queues_calls and not debugging():
            vars(gl).update(calls_that_keep_the_gil())

    @cached_property
    def extensions(self) -> frozenset[str]:
        count = _integer(gl.GL_NUM_EXTENSIONS)
        return frozenset(gl.glGetStringi(gl.GL_EXTENSIONS, i).decode() for i in range(count))

    def collect(self) -> None:
        """Delete the GL objects that Python has dropped, which it may do on any thread."""
        while self.garbage:
            self.garbage.pop()()

    def before_dispatch(self) -> None:
        """GL lets a shader's stores overtake the earlier draws that read what they replace."""
        if self.drawing:
            gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)
            self.drawing = False

    def flush(self) -> None:
        """Set the GPU going on what it has been given, while the host prepares more."""
        gl.glFlush()

    def finish(self) -> None:
        """Wait until the GPU has done all that it was given."""
        gl.glFinish()

    def wait_for(self, work: Future[T], doing: str) -> T:
        """Wait, while the window says what for and still answers. Input is kept for afterwards."""
        window, caption, held = self.window, self.window.caption, []
        if not window.visible:
            return work.result()

        def hold(*event: object) -> bool:
            held.append(event)
            return True

        inputs = (name for name in window.event_types if name.startswith(_INPUT_EVENTS))
        window.push_handlers(**{name: partial(hold, name) for name in inputs})
        window.set_caption(f"{doing}... {caption}")
        try:
            while wait([work], 0.03).not_done:
                window.dispatch_events()
        finally:
            window.set_caption(caption)
            window.pop_handlers()
        for event in held:
            window.dispatch_event(*event)
        return work.result()

    def close(self) -> None:
        global _current
        while self.on_close:
            self.on_close.pop()()
        self.collect()
        self.window.close()
        _current = None


_current: Context | None = None


def _integer(name: int) -> int:
    value = ctypes.c_int64()
    gl.glGetInteger64v(name, ctypes.byref(value))
    return value.value


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


def context() -> Context:
    """The open context. If there is none, a headless one is opened."""
    check_thread()
    return _current or open_context()


def check_thread() -> None:
    """On any other thread, GL calls would do nothing or crash."""
    if _current and threading.get_ident() != _current.thread.ident:
        raise EngineError(
            f"the engine was first used from the thread '{_current.thread.name}', and works only "
            f"there; this is '{threading.current_thread().name}'"
        )


def collect_garbage() -> None:
    if _current:
        _current.collect()


def close_context() -> None:
    if _current:
        _current.close()


def open_context(title: str | None = None) -> Context:
    """Open a window with this title, still hidden, or with no title a headless context."""
    global _current
    if sys.platform == "darwin":
        raise EngineError(
            "Facestage needs OpenGL 4.3, and macOS stops at 4.1. Use Linux or Windows."
        )
    if title and not has_display():
        raise EngineError(
            "there is no display to open a window on (DISPLAY is not set). "
            "To get a picture without one, add: --headless --frames 30 --screenshot out.png"
        )
    import pyglet

    use_egl = title is None and sys.platform == "linux"
    if sys.platform == "linux":
        os.environ["PYOPENGL_PLATFORM"] = "egl" if use_egl else "glx"
    pyglet.options.headless = use_egl
    pyglet.options.shadow_window = False
    pyglet.options.debug_gl = False
    try:
        import pyglet.window

        config = pyglet.gl.Config(
            major_version=4, minor_version=3, double_buffer=True, debug=debugging()
        )
        width, height = (1280, 720) if title else (16, 16)
        window = pyglet.window.Window(
            width, height, title, resizable=True, visible=False, config=config, file_drops=True
        )
        version = window.context.get_info().get_version()
    except Exception as error:  # pyglet's error types cannot be imported where GL is missing
        if type(error).__name__ == "NoSuchDisplayException":
            raise EngineError(f"{error}. Check DISPLAY, or add --headless.") from None
        raise EngineError(f"cannot open an OpenGL 4.3 context ({error}). {_DRIVER_FIX}") from None
    if version < (4, 3):
        window.close()
        raise EngineError(
            f"OpenGL 4.3 is needed, but this is {version[0]}.{version[1]}. {_DRIVER_FIX}"
        )
    if _integer(gl.GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS) < 3:  # as in shaders/face/mask.vert
        window.close()
        raise EngineError(f"this GPU's vertex shaders cannot read storage buffers. {_DRIVER_FIX}")
    _current = Context(window)
    return _current


def check_memory(what: str) -> None:
    """Call after an allocation: without this, running out of memory gives garbage in silence."""
    if gl.glGetError() == gl.GL_OUT_OF_MEMORY:
        raise EngineError(
            f"the GPU has no memory left for {what}; close other programs or use a smaller picture"
        )
