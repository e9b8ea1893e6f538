"""PyOpenGL, imported on first use so that scenes can be checked on a machine with no GL."""

import ctypes
import os
from importlib import import_module
from typing import Any

# PyOpenGL's wrappers for these copy the pixels again, and follow a buffer offset as an address.
_UNWRAPPED = {
    "glGetTexImage": "OpenGL.raw.GL.VERSION.GL_1_0",
    "glTexSubImage2D": "OpenGL.raw.GL.VERSION.GL_1_1",
}
# On a GPU these only queue a command, in a microsecond or two.
_BRIEF = (
    "glActiveTexture",
    "glBindBuffer",
    "glBindBufferBase",
    "glBindFramebuffer",
    "glBindImageTexture",
    "glBindTexture",
    "glBlendFuncSeparate",
    "glCopyBufferSubData",
    "glDisable",
    "glDispatchCompute",
    "glEnable",
    "glFlush",
    "glMemoryBarrier",
    "glUseProgram",
    "glViewport",
)


def debugging() -> bool:
    """Whether every GL call is checked. That costs time, so it is off unless asked for."""
    return os.environ.get("ENGINE_GL_DEBUG", "0") != "0"


class _Api:
    def __getattr__(self, name: str) -> Any:
        import OpenGL

        OpenGL.ERROR_CHECKING = debugging()
        OpenGL.ERROR_LOGGING = False
        from OpenGL import GL

        value = getattr(import_module(_UNWRAPPED[name]) if name in _UNWRAPPED else GL, name)
        setattr(self, name, value)
        return value


gl: Any = _Api()


def calls_that_keep_the_gil() -> dict[str, Any]:
    """The brief calls, made so that they do not let another thread in. For EGL and GLX only.

    ctypes lets go of the GIL for each of a frame's hundred calls. With a decoder and an encoder
    waiting for it, winning it back took as long as all the rest of a frame.
    """
    from OpenGL.platform import PLATFORM

    return {
        name: ctypes.PYFUNCTYPE(None, *getattr(gl, name).argtypes)(
            PLATFORM.getExtensionProcedure(name.encode())
        )
        for name in _BRIEF
    }
