"""The one interface of all backends: inputs in one GL buffer, results in another."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.errors import EngineError
from engine.gpu.buffers import Buffer, BufferRange
from engine.inference.model import Model, Shape

_ALIGNMENT = 256  # the most that GL may demand of a bound range's offset


class BackendUnavailable(EngineError):
    """This backend cannot run this model here. Another one may."""


class Tensor(NamedTuple):
    """Float32 values in row-major order, `offset` bytes into a buffer."""

    buffer: Buffer
    offset: int
    shape: Shape

    @property
    def range(self) -> BufferRange:
        """What to give a shader's `buffer Name { float values[]; }`."""
        return BufferRange(self.buffer, self.offset, 4 * max(math.prod(self.shape), 1))

    def read(self) -> NDArray[np.float32]:
        return self.buffer.read(np.float32, math.prod(self.shape), self.offset).reshape(self.shape)

    def write(self, values: ArrayLike) -> None:
        self.buffer.write(np.broadcast_to(np.asarray(values, np.float32), self.shape), self.offset)


def lay_out(shapes: Mapping[str, Shape]) -> tuple[dict[str, int], int]:
    """Each output's byte offset in the one output buffer, and that buffer's size."""
    offsets, size = {}, 0
    for name, shape in shapes.items():
        offsets[name] = size
        size += -(-4 * max(math.prod(shape), 1) // _ALIGNMENT) * _ALIGNMENT
    return offsets, size


def lay_out_inputs(shapes: Mapping[str, Shape]) -> tuple[dict[str, int], int]:
    """The same for the one input buffer, which ends with the last input."""
    offsets, last = lay_out(shapes)[0], list(shapes)[-1]
    return offsets, offsets[last] + 4 * math.prod(shapes[last])


class Network:
    """A model, ready to run at one input shape."""

    backend: ClassVar[str]
    all_on_host = False
    """The renderer runs on the CPU as well, so the host reaches GL's memory at no cost."""

    def __init__(self, model: Model, shape: Shape) -> None:
        self.shape, shapes = shape, model.input_shapes(shape)
        offsets, size = lay_out_inputs(shapes)
        self.input = Buffer(size, zeroed=False)
        """All the inputs, starting with the first."""
        self.inputs = {name: Tensor(self.input, offsets[name], shapes[name]) for name in shapes}
        self._outputs: dict[str, Tensor] = {}

    def run(self) -> dict[str, Tensor]:
        """Run on what `input` holds. The results are good until the next run."""
        raise NotImplementedError

    def reset(self) -> None:
        """Set every input but the first to zeros."""
        for tensor in list(self.inputs.values())[1:]:
            tensor.write(np.zeros(tensor.shape))

    def feed_back(self, state: Mapping[str, str]) -> None:
        """Fill each of these inputs from the named output of the last run, on the GPU."""
        for name, output in state.items():
            source, target = self._outputs[output], self.inputs[name]
            self.input.copy_from(source.buffer, target.range.size, source.offset, target.offset)

    def _allocate_outputs(self, shapes: Mapping[str, Shape]) -> Buffer:
        offsets, size = lay_out(shapes)
        buffer = Buffer(size)
        self._outputs = {name: Tensor(buffer, offsets[name], shapes[name]) for name in shapes}
        return buffer

    def close(self) -> None:
        """Let go of whatever must go before the GL buffers do."""
