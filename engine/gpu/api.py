"""PyOpenGL, imported on first use so that scenes can be checked on a machine with no GL."""

import os
from importlib import import_module
from typing import Any

# PyOpenGL's wrappers for these copy the pixels again, and follow a buffer offset as an address.
_UNWRAPPED = {
    "glGetTexImage": "OpenGL.raw.GL.VERSION.GL_1_0",
    "glTexSubImage2D": "OpenGL.raw.GL.VERSION.GL_1_1",
}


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
