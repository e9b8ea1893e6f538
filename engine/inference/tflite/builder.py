"""The ONNX graph that a TensorFlow Lite file becomes, with its four-axis tensors as NCHW."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from engine import limits

Shape = tuple[int, ...]
TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)
_TYPES = {
    tflite.TensorType.FLOAT32: "<f4",
    tflite.TensorType.FLOAT16: "<f2",
    tflite.TensorType.INT32: "<i4",
    tflite.TensorType.INT64: "<i8",
    tflite.TensorType.INT8: "i1",
    tflite.TensorType.UINT8: "u1",
}


class Unconvertible(Exception):
    """Its text follows the file's name."""


def numbers(table: Any, field: str) -> list[int]:
    """A short list in the file."""
    length = getattr(table, f"{field}Length")()
    if length > limits.MODEL_OPERANDS:
        raise ValueError(f"{length} entries in a list of {field.lower()}")
    return [getattr(table, field)(position) for position in range(length)]


class Builder:
    """Tensors are known by their numbers in the file, and ONNX's values by their names."""

    def __init__(self, model: Any) -> None:
        self._model, self.source = model, model.Subgraphs(0)
        self.graph = onnx.GraphProto(name="converted")
        self.names: dict[int, str] = {}
        self.arrays: dict[int, NDArray[Any]] = {}
        self._weight_bytes = 0

    def tensor(self, number: int) -> Any:
        if not 0 <= number < self.source.TensorsLength():
            raise ValueError(f"no tensor {number}")
        return self.source.Tensors(number)

    def shape(self, number: int) -> Shape:
        shape = tuple(numbers(self.tensor(number), "Shape"))
        if min(shape, default=1) < 1 or 4 * math.prod(shape) > limits.MODEL_BYTES:
            raise ValueError(f"a tensor of shape {shape}")
        return shape

    def order(self, number: int) -> Sequence[int]:
        """For each axis of the ONNX value, the axis that it is in the file."""
        rank = len(self.shape(number))
        return TO_NCHW if rank == 4 else range(rank)

    def axis(self, number: int, axis: int) -> int:
        order = self.order(number)
        return order.index(range(len(order))[axis])

    def arranged(self, number: int) -> list[int]:
        return [self.shape(number)[axis] for axis in self.order(number)]

    def array(self, number: int) -> NDArray[Any]:
        """A constant. Half-precision and quantised weights come as float32."""
        if number in self.arrays:
            return self.arrays[number]
        tensor = self.tensor(number)
        if number in self.names:
            raise Unconvertible("needs a constant where this model computes a value")
        if tensor.Type() not in _TYPES or tensor.Sparsity():
            raise Unconvertible("has weights that are sparse or of an unusual type")
        if tensor.Buffer() >= self._model.BuffersLength():
            raise ValueError(f"no buffer {tensor.Buffer()}")
        data = self._model.Buffers(tensor.Buffer()).DataAsNumpy()
        array = np.frombuffer(data, _TYPES[tensor.Type()]).reshape(self.shape(number))
        self._spend(array)
        if (steps := tensor.Quantization()) and steps.ScaleLength() and array.dtype.kind != "f":
            along = [1] * array.ndim
            if steps.ScaleLength() > 1:
                along[steps.QuantizedDimension() if array.ndim > 1 else 0] = -1
            zero = np.reshape(steps.ZeroPointAsNumpy(), along if steps.ZeroPointLength() else ())
            array = (array - zero) * steps.ScaleAsNumpy().reshape(along)
        self.arrays[number] = array.astype(np.float32) if array.dtype.kind == "f" else array
        return self.arrays[number]

    def _spend(self, array: NDArray[Any]) -> None:
        """Tensors can share a buffer, so a small file could ask for any amount of memory."""
        self._weight_bytes += 4 * array.size
        if self._weight_bytes > 2 * limits.MODEL_BYTES:  # each is counted as read, and as written
            raise Unconvertible(f"passes the limit of {limits.MODEL_BYTES >> 20} MB of weights")

    def value(self, number: int, rank: int | None = None) -> str:
        """A tensor as an operand. With `rank`, it is to be broadcast to that many axes."""
        shape = self.shape(number)
        widened = (1,) * ((rank or 0) - len(shape)) + shape
        if number not in self.names:
            array = self.array(number).reshape(widened)
            return self.constant(array.transpose(TO_NCHW) if array.ndim == 4 else array)
        if len(shape) < len(widened) == 4:
            return self.from_file_order(self.names[number], widened)
        return self.names[number]

    def in_file_order(self, number: int) -> str:
        return self.plain(self.value(number), self.shape(number))

    def plain(self, name: str, shape: Shape) -> str:
        """A value that holds this one's numbers in the file's order, though not in its shape."""
        return self.node("Transpose", name, perm=TO_NHWC) if _moves(shape) else name

    def from_file_order(self, name: str, shape: Shape) -> str:
        """A tensor of this shape, from any value that holds its numbers in the file's order."""
        if _moves(shape):
            return self.node("Transpose", self.node("Reshape", name, shape), perm=TO_NCHW)
        return self.node("Reshape", name, [shape[n] for n in TO_NCHW] if len(shape) == 4 else shape)

    def constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        self._spend(array)
        array = array.astype(np.float32 if array.dtype.kind == "f" and array.size else np.int64)
        name = f"converted/weight{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are names or constants."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = f"converted/{kind}{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, names, [name], name, **attributes))
        return name


def _moves(shape: Shape) -> bool:
    """Whether NHWC and NCHW hold this tensor's numbers in different orders."""
    return len(shape) == 4 and shape[3] > 1 and shape[1] * shape[2] > 1
