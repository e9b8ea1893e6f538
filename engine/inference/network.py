"""The one interface of all backends: a tensor in one GL buffer, results in another."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.errors import EngineError
from engine.gpu.buffers import Buffer, BufferRange
from engine.inference.model import Shape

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


def lay_out(shapes: Mapping[str, Shape]) -> tuple[dict[str, int], int]:
    """Each output's byte offset in the one output buffer, and that buffer's size."""
    offsets, size = {}, 0
    for name, shape in shapes.items():
        offsets[name] = size
        size += -(-4 * max(math.prod(shape), 1) // _ALIGNMENT) * _ALIGNMENT
    return offsets, size


class Network:
    """A model, ready to run at one input shape."""

    backend: ClassVar[str]
    all_on_host = False
    """The renderer runs on the CPU as well, so the host reaches GL's memory at no cost."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.input = Buffer(4 * math.prod(shape), zeroed=False)
        self._outputs: dict[str, Tensor] = {}

    def run(self) -> dict[str, Tensor]:
        """Run on what `input` holds. The results are good until the next run."""
        raise NotImplementedError

    def _allocate_outputs(self, shapes: Mapping[str, Shape]) -> Buffer:
        offsets, size = lay_out(shapes)
        buffer = Buffer(size)
        self._outputs = {name: Tensor(buffer, offsets[name], shapes[name]) for name in shapes}
        return buffer

    def close(self) -> None:
        """Let go of whatever must go before the GL buffers do."""
