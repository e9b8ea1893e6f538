"""One small function for each ONNX operator. More are in the files named *_operators.py."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce as fold
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.inference.glsl.graph import (
    Value,
    Window,
    constant,
    pointwise,
    reduce,
    reshape,
    slice_of,
    take,
    transpose,
)
from engine.inference.model import Shape


class Unsupported(Exception):
    """Its text follows the operator's and the node's names."""


@dataclass
class Operator:
    kind: str
    inputs: list[Value | None]
    attributes: dict[str, Any]
    shapes: list[Shape]
    opset: int

    @property
    def x(self) -> Value:
        return self.operands[0]

    @property
    def operands(self) -> list[Value]:
        return [value for value in self.inputs if value is not None]

    @property
    def shape(self) -> Shape:
        return self.shapes[0]

    def get(self, name: str, default: Any = None, position: int | None = None) -> Any:
        """An attribute, or the constant input that later opsets turned it into."""
        if position is not None and (array := self.array(position)) is not None:
            return array.tolist()
        value = self.attributes.get(name, default)
        return value.decode() if isinstance(value, bytes) else value

    def array(self, position: int) -> NDArray[Any] | None:
        if position >= len(self.inputs) or (value := self.inputs[position]) is None:
            return None
        if value.op != "constant":
            raise Unsupported(f"needs a constant as input {position}")
        array: NDArray[Any] = value.params["array"]
        return array if array.size else None

    def axis(self, default: int) -> int:
        return int(self.get("axis", default)) % len(self.x.shape)


Lowering = Callable[[Operator], Value | list[Value]]
OPERATORS: dict[str, Lowering] = {}


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    def register(function: Lowering) -> Lowering:
        OPERATORS.update(dict.fromkeys(names, function))
        return function

    return register


_ATTRIBUTE_OPERANDS = {
    "LeakyRelu": {"alpha": 0.01},
    "Elu": {"alpha": 1.0},
    "Selu": {"alpha": 1.6732632, "gamma": 1.050701},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "Swish": {"alpha": 1.0},
    "Celu": {"alpha": 1.0},
    "ThresholdedRelu": {"alpha": 1.0},
}


@lowers(*_ATTRIBUTE_OPERANDS, "Relu", "PRelu", "Sigmoid", "Tanh", "HardSwish", "Softplus", "Mish")
@lowers("Add", "Sub", "Mul", "Div", "Pow", "Exp", "Log", "Sqrt", "Abs", "Neg", "Reciprocal")
@lowers("Erf", "Floor", "Ceil", "Softsign", "Sin", "Cos", "Tan", "Atan", "Round", "Sign")
def _pointwise(op: Operator) -> Value:
    extra = [op.get(*pair) for pair in _ATTRIBUTE_OPERANDS.get(op.kind, {}).items()]
    return pointwise(op.kind, *op.operands, *extra)


@lowers("Gelu")
def _gelu(op: Operator) -> Value:
    return pointwise("GeluTanh" if op.get("approximate") == "tanh" else "Gelu", op.x)


@lowers("Min", "Max", "Sum")
def _variadic(op: Operator) -> Value:
    return fold(lambda a, b: pointwise(op.kind.replace("Sum", "Add"), a, b), op.operands)


@lowers("Mean")
def _mean(op: Operator) -> Value:
    total = fold(lambda a, b: pointwise("Add", a, b), op.operands)
    return pointwise("Div", total, len(op.operands))


@lowers("Clip")
def _clip(op: Operator) -> Value:
    x = op.x
    for position, (name, function) in enumerate([("min", "Max"), ("max", "Min")], 1):
        if (bound := op.get(name, None, position)) is not None:
            x = pointwise(function, x, float(np.ravel(bound)[0]))
    return x


@lowers("BatchNormalization")
def _batch_norm(op: Operator) -> Value:
    if not op.get("spatial", 1):
        raise Unsupported("is not supported with spatial=0")
    scale, bias, mean, variance = (np.asarray(op.array(position)) for position in range(1, 5))
    factor = scale / np.sqrt(variance + op.get("epsilon", 1e-5))
    per_channel = (-1,) + (1,) * (len(op.shape) - 2)
    scaled = pointwise("Mul", op.x, constant(factor.reshape(per_channel)))
    return pointwise("Add", scaled, constant((bias - mean * factor).reshape(per_channel)))


@lowers("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
def _reshape(op: Operator) -> Value:
    return reshape(op.x, op.shape)


@lowers("Dropout")
def _dropout(op: Operator) -> Value:
    if op.get("", False, 2):
        raise Unsupported("is not supported in training mode")
    return op.x


@lowers("Tile")
def _tile(op: Operator) -> Value:
    x = op.x
    for axis, size in enumerate(op.shape):
        x = take(x, axis, np.arange(size) % x.shape[axis])
    return x


@lowers("Expand")
def _expand(op: Operator) -> Value:
    return pointwise("Identity", op.x, shape=op.shape)


@lowers("Transpose")
def _transpose(op: Operator) -> Value:
    return transpose(op.x, op.get("perm", range(len(op.shape))[::-1]))


@lowers("Concat")
def _concat(op: Operator) -> Value:
    return Value("concat", op.shape, [x for x in op.operands if x.size], {"axis": op.axis(0)})


@lowers("Split")
def _split(op: Operator) -> list[Value]:
    axis = op.axis(0)
    edges = [0, *accumulate(shape[axis] for shape in op.shapes)]
    return [slice_of(op.x, axis, range(*pair)) for pair in pairwise(edges)]


@lowers("Slice")
def _slice(op: Operator) -> Value:
    starts, ends = op.get("starts", None, 1), op.get("ends", None, 2)
    axes, steps = op.get("axes", range(len(starts)), 3), op.get("steps", [1] * len(starts), 4)
    x = op.x
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        size = x.shape[axis]
        x = slice_of(x, axis % len(x.shape), range(size)[max(start, -size) : end : step])
    return x


@lowers("Gather")
def _gather(op: Operator) -> Value:
    axis = op.axis(0)
    return reshape(take(op.x, axis, np.ravel(op.get("", None, 1)) % op.x.shape[axis]), op.shape)


@lowers("Pad")
def _pad(op: Operator) -> Value:
    pads, mode = op.get("pads", None, 1), op.get("mode", "constant")
    fill, x = float(np.ravel(op.get("value", 0.0, 2))[0]), op.x
    axes = op.get("axes", range(len(op.shape)), 3)
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        kept = np.arange(max(-before, 0), x.shape[axis] - max(-after, 0))
        options = {"constant_values": -1} if mode == "constant" else {}
        table = np.pad(kept, (max(before, 0), max(after, 0)), mode, **options)
        x = take(x, axis % len(x.shape), table, fill)
    return x


@lowers("DepthToSpace")
def _depth_to_space(op: Operator) -> Value:
    block, (n, _, h, w), channels = op.get("blocksize"), op.x.shape, op.shape[1]
    if op.get("mode", "DCR") == "DCR":
        split, order = (n, block, block, channels, h, w), (0, 3, 4, 1, 5, 2)
    else:
        split, order = (n, channels, block, block, h, w), (0, 1, 4, 2, 5, 3)
    return reshape(transpose(reshape(op.x, split), order), op.shape)


@lowers("SpaceToDepth")
def _space_to_depth(op: Operator) -> Value:
    block, (n, _, h, w) = op.get("blocksize"), op.shape
    split = reshape(op.x, (n, op.x.shape[1], h, block, w, block))
    order = (0, 3, 5, 1, 2, 4) if op.get("mode", "DCR") == "DCR" else (0, 1, 3, 5, 2, 4)
    return reshape(transpose(split, order), op.shape)


@lowers("Gemm", "MatMul")
def _matrix_product(op: Operator) -> Value:
    x, y = op.operands[:2]
    x, scale = transpose(x, (1, 0)) if op.get("transA") else x, op.get("alpha", 1.0)
    if y.op == "constant" and len(y.shape) == 2:
        matrix = y.params["array"]
        product = _weighted_rows(x, scale * (matrix if op.get("transB") else matrix.T))
    else:
        product = _sum_of_products(x, transpose(y, (1, 0)) if op.get("transB") else y)
        product = product if scale == 1 else pointwise("Mul", product, scale)
    result = reshape(product, op.shape)
    for addend in op.operands[2:]:
        result = pointwise("Add", result, pointwise("Mul", addend, op.get("beta", 1.0)))
    return result


def _weighted_rows(x: Value, matrix: NDArray[Any]) -> Value:
    """A product with constant weights is a 1×1 convolution over the rows."""
    rows, (outputs, depth) = math.prod(x.shape[:-1]), matrix.shape
    # A long sum with few results would keep few work groups busy, so it is cut into groups.
    groups = math.gcd(depth // 4, 16) if depth >= 32 * rows * outputs and not depth % 4 else 1
    groups = 1 if outputs % 4 else groups
    weights = (
        matrix.reshape(outputs, groups, -1, 1, 1).swapaxes(0, 1).reshape(groups * outputs, -1, 1, 1)
    )
    params = {"window": Window(), "weights": weights, "bias": np.zeros(len(weights))}
    sums = Value("convolve", (rows, len(weights), 1, 1), [reshape(x, (rows, depth, 1, 1))], params)
    return reduce(reshape(sums, (rows, groups, outputs)), "Add", [1]) if groups > 1 else sums


def _sum_of_products(x: Value, y: Value) -> Value:
    *outer, depth, columns = y.shape if len(y.shape) > 1 else (y.size, 1)
    terms = pointwise("Mul", reshape(x, (*x.shape, 1)), reshape(y, (*outer, 1, depth, columns)))
    if terms.size >= 1 << 31:
        raise Unsupported("has more products than a shader can count")
    return reduce(terms, "Add", [-2])
