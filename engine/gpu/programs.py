"""Compute and draw programs, with uniforms, textures and buffers given by name."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from engine.errors import suggest
from engine.gpu.api import gl
from engine.gpu.buffers import Buffer, BufferRange, DispatchArguments, DrawArguments
from engine.gpu.context import check_thread
from engine.gpu.depth import DepthTarget
from engine.gpu.linking import Program, link
from engine.gpu.resource import Resource
from engine.gpu.reuse import reused
from engine.gpu.source import Defines, ShaderError, load_source, shader_path
from engine.gpu.textures import Screen, Texture

Blend = Literal["alpha", "premultiplied", "add", "behind", "replace"]
_MUTABLE = (np.ndarray, list)
_SOURCE_AND_TARGET_FACTORS = {
    "alpha": ("GL_SRC_ALPHA", "GL_ONE_MINUS_SRC_ALPHA"),
    "premultiplied": ("GL_ONE", "GL_ONE_MINUS_SRC_ALPHA"),
    "add": ("GL_SRC_ALPHA", "GL_ONE"),
    "behind": ("GL_ONE_MINUS_DST_ALPHA", "GL_DST_ALPHA"),
}


class _FileProgram(Resource):
    def __init__(self, names: Sequence[str | Path], defines: Defines | None) -> None:
        super().__init__()
        self._paths = [shader_path(name) for name in names]
        self._defines = defines
        self._inputs: dict[str, Any] = {}
        self._program: Program | None = None
        self.reload()

    def reload(self) -> None:
        key = (*self._paths, *(self._defines or {}).items())
        self._program, self._words, self.files = reused(key, self._build)

    def _build(self) -> tuple[Program, set[str], tuple[Path, ...]]:
        sources = [load_source(path, self._defines) for path in self._paths]
        words = set(re.findall(r"\w+", "".join(source.text for source in sources)))
        return link(sources), words, tuple(file for source in sources for file in source.files)

    def release(self) -> None:
        super().release()
        self._program = None
        self._inputs.clear()

    def uses(self, name: str) -> bool:
        """Whether the compiled program needs this input."""
        program = self._linked()
        kinds = (program.uniforms, program.samplers, program.images, program.blocks)
        return any(name in kind for kind in kinds)

    def set(self, /, **inputs: Any) -> None:
        """Give uniforms, textures and buffer blocks their values. Values last until changed."""
        # A name that the compiler dropped as unused is not a mistake.
        if not self._words.issuperset(inputs):
            name = min(inputs.keys() - self._words)
            known = suggest(name, filter(self.uses, self._words))
            raise ShaderError(f"{self._paths[-1]}: it has no input named '{name}'{known}")
        self._inputs.update(inputs)

    def _linked(self) -> Program:
        if self._program is None:
            raise ShaderError(f"{self._paths[-1]}: this program has been released")
        return self._program

    def _use(self, inputs: dict[str, Any]) -> Program:
        check_thread()
        self.set(**inputs)
        program, inputs = self._linked(), self._inputs
        gl.glUseProgram(program.handle)
        name, uploaded = "", program.uploaded
        try:
            for name, default in program.defaults.items():
                value = inputs.get(name, default)
                if value is uploaded[name]:
                    continue
                if isinstance(value, _MUTABLE):
                    value = tuple(np.ravel(value).tolist())
                if value != uploaded[name]:
                    program.uniforms[name].upload(value)
                uploaded[name] = value
            for name, unit in program.samplers.items():
                gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
                gl.glBindTexture(gl.GL_TEXTURE_2D, inputs[name].handle)
            for name, unit in program.images.items():
                image = inputs[name]
                gl.glBindImageTexture(
                    unit, image.handle, 0, False, 0, gl.GL_READ_WRITE, image.internal_format
                )
            for name, binding in program.blocks.items():
                _bind_storage(binding, inputs[name])
        except KeyError:
            raise ShaderError(f"{self._paths[-1]}: nothing was given for '{name}'") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise ShaderError(f"{self._paths[-1]}: wrong value for '{name}': {error}") from None
        return program


def _bind_storage(binding: int, value: Buffer | BufferRange) -> None:
    if isinstance(value, BufferRange):
        buffer, offset, size = value
        gl.glBindBufferRange(gl.GL_SHADER_STORAGE_BUFFER, binding, buffer.handle, offset, size)
    elif isinstance(value, Buffer):
        gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, binding, value.handle)
    else:
        raise TypeError(f"it takes a Buffer, not {type(value).__name__}")


class ComputeProgram(_FileProgram):
    def __init__(self, shader: str | Path, defines: Defines | None = None) -> None:
        super().__init__([shader], defines)

    def run(self, x: int, y: int = 1, z: int = 1, /, **inputs: Any) -> None:
        """Run at least x by y by z threads. All later GPU work sees what they wrote."""
        width, height, depth = self._use(inputs).group_size
        groups = (-(-x // width), -(-y // height), -(-z // depth))
        if groups[0] > self._context.limits.groups or max(groups[1:]) > 65535:
            raise ShaderError(
                f"{self._paths[0]}: {groups} work groups are more than the GPU allows"
            )
        self._context.before_dispatch()
        gl.glDispatchCompute(*groups)
        gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)

    def run_indirect(self, groups: DispatchArguments, /, **inputs: Any) -> None:
        self._use(inputs)
        gl.glBindBuffer(gl.GL_DISPATCH_INDIRECT_BUFFER, groups.handle)
        self._context.before_dispatch()
        gl.glDispatchComputeIndirect(0)
        gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)


class DrawProgram(_FileProgram):
    """Draws triangles with no vertex buffer: the shader makes them from `gl_VertexID`."""

    def __init__(
        self, vertex: str | Path, fragment: str | Path, defines: Defines | None = None
    ) -> None:
        super().__init__([vertex, fragment], defines)

    def draw(
        self,
        target: Texture | Screen | DepthTarget,
        instances: int | DrawArguments = 1,
        blend: Blend = "alpha",
        /,
        **inputs: Any,
    ) -> None:
        """Draw so many quads, or what indirect arguments say. `resolution` is set for you."""
        if "resolution" in self._words:
            inputs["resolution"] = target.size
        self._use(inputs)
        target.bind_as_target()
        self._context.drawing = True
        if blend == "replace":
            gl.glDisable(gl.GL_BLEND)
        else:
            factors = (getattr(gl, name) for name in _SOURCE_AND_TARGET_FACTORS[blend])
            gl.glEnable(gl.GL_BLEND)
            gl.glBlendFuncSeparate(*factors, gl.GL_ONE, gl.GL_ONE_MINUS_SRC_ALPHA)
        if isinstance(instances, DrawArguments):
            gl.glBindBuffer(gl.GL_DRAW_INDIRECT_BUFFER, instances.handle)
            gl.glDrawArraysIndirect(gl.GL_TRIANGLES, None)
        else:
            gl.glDrawArraysInstanced(gl.GL_TRIANGLES, 0, 6, instances)
