"""Compiling and linking shaders, and finding out what they take."""

import ctypes
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.gpu.api import gl
from engine.gpu.context import context
from engine.gpu.resource import Resource, owned_by
from engine.gpu.source import ShaderError, ShaderSource

# A GL type's name, the suffix of its glUniform function, its element type and element count.
_VALUE_TYPES = [
    (f"GL_{base}{vector}", f"{length}{letter}", element, length)
    for base, letter, element in [
        ("FLOAT", "f", float),
        ("INT", "i", int),
        ("BOOL", "i", int),
        ("UNSIGNED_INT", "ui", int),
    ]
    for length, vector in enumerate(["", "_VEC2", "_VEC3", "_VEC4"], 1)
] + [(f"GL_FLOAT_MAT{side}", f"Matrix{side}f", float, side * side) for side in (2, 3, 4)]


@dataclass
class Uniform:
    locations: list[int]
    """Of each element. A driver may drop the elements that the shader does not use."""
    is_array: bool
    setter: str
    element: type[Any]
    length: int

    def upload(self, value: Any) -> None:
        numbers = value if isinstance(value, tuple) else (value,)
        if not self.is_array and len(numbers) == self.length and not self._is_matrix:
            getattr(gl, f"glUniform{self.setter}")(self.locations[0], *map(self.element, numbers))
            return
        array = np.ascontiguousarray(value, np.float32 if self.element is float else np.int64)
        count, rest = divmod(array.size, self.length)
        if rest or not count or (count > 1 and not self.is_array):
            raise ValueError(f"it takes {self.length} numbers, not {array.size}")
        transpose = (True,) * self._is_matrix  # NumPy matrices are stored row by row
        setter = getattr(gl, f"glUniform{self.setter}v")
        setter(self.locations[0], min(count, len(self.locations)), *transpose, array)

    @property
    def _is_matrix(self) -> bool:
        return self.setter.startswith("Matrix")

    def initial_value(self, program: int) -> tuple[float, ...]:
        numbers: list[float] = []
        for location in self.locations:
            values = np.zeros(16, np.float64)
            gl.glGetUniformdv(program, location, values)
            side = int(self.setter[6]) if self._is_matrix else 1
            numbers += values[: self.length].reshape(side, -1).T.ravel().tolist()
        return tuple(numbers)


def _binary_formats() -> list[int]:
    formats = np.zeros(int(gl.glGetIntegerv(gl.GL_NUM_PROGRAM_BINARY_FORMATS)) + 1, np.int32)
    gl.glGetIntegerv(gl.GL_PROGRAM_BINARY_FORMATS, formats)
    return [int(form) for form in formats[:-1]]


class Program(Resource):
    """A linked GL program. Everyone who compiles the same text shares one."""

    def __init__(self, stages: Sequence[ShaderSource], binary: bytes = b"") -> None:
        """With the `binary` of the same text, nothing is compiled unless the driver refuses it."""
        super().__init__()
        handle = self.handle = int(gl.glCreateProgram())
        self._hold(lambda: gl.glDeleteProgram(handle))
        compute = len(stages) == 1
        if binary and (form := int.from_bytes(binary[:4])) in _binary_formats():
            gl.glProgramBinary(handle, form, binary[4:], len(binary) - 4)
        if not gl.glGetProgramiv(handle, gl.GL_LINK_STATUS):
            self._compile(stages)
        self.group_size = [1, 1, 1]
        if compute:
            size = np.zeros(3, np.int32)
            gl.glGetProgramiv(handle, gl.GL_COMPUTE_WORK_GROUP_SIZE, size)
            self.group_size = size.tolist()
        self.uniforms: dict[str, Uniform] = {}
        self.samplers: dict[str, int] = {}
        self.images: dict[str, int] = {}
        self.blocks: dict[str, int] = {}
        self.defaults: dict[str, Any] = {}
        self._find_inputs()
        self.uploaded = dict(self.defaults)

    def _compile(self, stages: Sequence[ShaderSource]) -> None:
        handle, compute = self.handle, len(stages) == 1
        kinds = [gl.GL_COMPUTE_SHADER] if compute else [gl.GL_VERTEX_SHADER, gl.GL_FRAGMENT_SHADER]
        for kind, source in zip(kinds, stages, strict=True):
            shader = gl.glCreateShader(kind)
            gl.glShaderSource(shader, source.text)
            gl.glCompileShader(shader)
            gl.glAttachShader(handle, shader)
            gl.glDeleteShader(shader)  # takes effect with the program's deletion
            if not gl.glGetShaderiv(shader, gl.GL_COMPILE_STATUS):
                raise self._failure(source, gl.glGetShaderInfoLog(shader))
        gl.glProgramParameteri(handle, gl.GL_PROGRAM_BINARY_RETRIEVABLE_HINT, 1)
        gl.glLinkProgram(handle)
        if not gl.glGetProgramiv(handle, gl.GL_LINK_STATUS):
            raise self._failure(stages[-1], gl.glGetProgramInfoLog(handle))

    def binary(self) -> bytes:
        """The driver's own form of the program, after four bytes that name the format."""
        size, form = ctypes.c_int(), ctypes.c_uint()
        gl.glGetProgramiv(self.handle, gl.GL_PROGRAM_BINARY_LENGTH, size)
        if not size.value:
            return b""
        data = np.zeros(size.value, np.uint8)
        gl.glGetProgramBinary(self.handle, len(data), size, form, data)
        return form.value.to_bytes(4) + data[: size.value].tobytes()

    def _failure(self, source: ShaderSource, log: bytes) -> ShaderError:
        self.release()
        return ShaderError(source.explain(log.decode(errors="replace")))

    def _find_inputs(self) -> None:
        value_types = {getattr(gl, name): rest for name, *rest in _VALUE_TYPES}
        for index in range(gl.glGetProgramiv(self.handle, gl.GL_ACTIVE_UNIFORMS)):
            raw_name, count, kind = gl.glGetActiveUniform(self.handle, index)
            full_name = bytes(raw_name).rstrip(b"\0").decode()
            name = full_name.removesuffix("[0]")
            location = gl.glGetUniformLocation(self.handle, name)
            if location < 0:
                continue
            if kind in value_types:
                described: list[Any] = value_types[kind]
                others = (
                    gl.glGetUniformLocation(self.handle, f"{name}[{n}]") for n in range(1, count)
                )
                uniform = Uniform([location, *others], name != full_name, *described)
                self.uniforms[name] = uniform
                self.defaults[name] = uniform.initial_value(self.handle)
            elif kind in (gl.GL_SAMPLER_2D, gl.GL_IMAGE_2D):
                units = self.samplers if kind == gl.GL_SAMPLER_2D else self.images
                units[name] = len(units)
                gl.glProgramUniform1i(self.handle, location, units[name])
        interface, blocks = gl.GL_SHADER_STORAGE_BLOCK, ctypes.c_int()
        gl.glGetProgramInterfaceiv(self.handle, interface, gl.GL_ACTIVE_RESOURCES, blocks)
        for index in range(blocks.value):
            text = ctypes.create_string_buffer(256)
            gl.glGetProgramResourceName(self.handle, interface, index, 256, ctypes.c_int(), text)
            self.blocks[text.value.decode()] = index


_programs: "weakref.WeakValueDictionary[tuple[object, ...], Program]" = (
    weakref.WeakValueDictionary()
)


def link(stages: Sequence[ShaderSource]) -> Program:
    """One source makes a compute program; two make a vertex and fragment program."""
    key = (context(), *(source.text for source in stages))
    if (program := _programs.get(key)) is None:
        with owned_by(None):
            program = _programs[key] = Program(stages)
        for binding in program.blocks.values():
            gl.glShaderStorageBlockBinding(program.handle, binding, binding)
    return program
