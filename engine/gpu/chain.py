"""A fixed run of compute dispatches, submitted with as few calls as GL allows."""

from collections.abc import Sequence

from engine.gpu.api import gl
from engine.gpu.buffers import Buffer
from engine.gpu.context import context
from engine.gpu.linking import Program
from engine.gpu.resource import owned_by
from engine.gpu.source import ShaderSource

# A flush lets the GPU start while the rest is submitted, but costs it about one dispatch's time.
_FLUSH_AFTER = (0, 3, 12)


class DispatchChain:
    """Each step sees what the steps before it wrote. Shaders name buffers by `binding =`."""

    def __init__(
        self,
        steps: Sequence[tuple[str, int, int]],
        buffers: Sequence[Buffer],
        binaries: Sequence[bytes] = (),
    ) -> None:
        self._programs = []
        for number, (text, _, _) in enumerate(steps):
            binary = binaries[number] if binaries else b""
            with owned_by(None):
                self._programs.append(
                    Program([ShaderSource.generated(text, f"step {number}")], binary)
                )
        self.steps = [
            (program.handle, x, y) for program, (_, x, y) in zip(self._programs, steps, strict=True)
        ]
        self._buffers = buffers

    def run(self) -> None:
        context().before_dispatch()
        for binding, buffer in enumerate(self._buffers):
            gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, binding, buffer.handle)
        use, dispatch, barrier = gl.glUseProgram, gl.glDispatchCompute, gl.glMemoryBarrier
        between = int(gl.GL_SHADER_STORAGE_BARRIER_BIT)
        for number, (handle, x, y) in enumerate(self.steps):
            use(handle)
            dispatch(x, y, 1)
            barrier(between)
            if number in _FLUSH_AFTER and number < len(self.steps) - 2:
                gl.glFlush()
        barrier(gl.GL_BUFFER_UPDATE_BARRIER_BIT)
