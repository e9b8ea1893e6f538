"""One small function for each TensorFlow Lite operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from engine.inference.tflite.builder import TO_NCHW, Builder, Shape, Unconvertible


@dataclass
class Operator:
    kind: str
    inputs: list[int]
    outputs: list[int]
    entry: Any
    builder: Builder

    @property
    def x(self) -> str:
        return self.builder.value(self.inputs[0])

    @property
    def input_shape(self) -> Shape:
        return self.builder.shape(self.inputs[0])

    @property
    def shape(self) -> Shape:
        return self.builder.shape(self.outputs[0])

    def array(self, position: int) -> NDArray[Any]:
        return self.builder.array(self.inputs[position])

    def bias(self, position: int) -> list[NDArray[Any]]:
        return [self.builder.array(n) for n in self.inputs[position : position + 1] if n >= 0]

    def axis(self, axis: int) -> int:
        return self.builder.axis(self.inputs[0], axis)

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.builder.node(kind, *inputs, **attributes)

    def options(self, name: str) -> Any:
        options, table = getattr(tflite, f"{name}Options")(), self.entry.BuiltinOptions()
        options.Init(*((table.Bytes, table.Pos) if table else _EMPTY_TABLE))
        return options

    def activated(self, x: str, options: Any) -> str:
        kind = _FUSED[options.FusedActivationFunction()]
        return _activation(self, kind, x) if kind else x


Conversion = Callable[[Operator], str | list[str]]
OPERATORS: dict[str, Conversion] = {}
_EMPTY_TABLE = (b"\4\0\4\0\4\0\0\0", 4)  # every option has its default
_FUSED = dict(enumerate(["", "RELU", "RELU_N1_TO_1", "RELU6", "TANH"]))
_BOUNDS = {"RELU6": (0.0, 6.0), "RELU_N1_TO_1": (-1.0, 1.0), "RELU_0_TO_1": (0.0, 1.0)}
_SAME_NAME = ["RELU", "TANH", "HARD_SWISH", "ELU", "ABS", "NEG", "EXP", "LOG", "SQRT", "SIN", "COS"]
_UNARY = {name: name.title().replace("_", "") for name in [*_SAME_NAME, "FLOOR", "CEIL"]}
_UNARY["LOGISTIC"] = "Sigmoid"
_BINARY = {"MAXIMUM": "Max", "MINIMUM": "Min", "POW": "Pow", "PRELU": "PRelu"}
_REDUCTIONS = {"MEAN": "Mean", "SUM": "Sum", "REDUCE_MAX": "Max", "REDUCE_MIN": "Min"}


def converts(*names: str) -> Callable[[Conversion], Conversion]:
    def register(function: Conversion) -> Conversion:
        OPERATORS.update(dict.fromkeys(names, function))
        return function

    return register


def _activation(op: Operator, kind: str, x: str) -> str:
    return op.node("Clip", x, *_BOUNDS[kind]) if kind in _BOUNDS else op.node(_UNARY[kind], x)


@converts(*_UNARY, *_BOUNDS)
def _unary(op: Operator) -> str:
    return _activation(op, op.kind, op.x)


@converts("RSQRT")
def _reciprocal_root(op: Operator) -> str:
    return op.node("Reciprocal", op.node("Sqrt", op.x))


@converts("SQUARE")
def _square(op: Operator) -> str:
    return op.node("Mul", op.x, op.x)


@converts("LEAKY_RELU")
def _leaky_relu(op: Operator) -> str:
    return op.node("LeakyRelu", op.x, alpha=op.options("LeakyRelu").Alpha())


@converts("GELU")
def _gelu(op: Operator) -> str:
    return op.node("Gelu", op.x, approximate="tanh" if op.options("Gelu").Approximate() else "none")


def _operands(op: Operator) -> list[str]:
    return [op.builder.value(number, len(op.shape)) for number in op.inputs]


@converts(*_BINARY)
def _binary(op: Operator) -> str:
    return op.node(_BINARY[op.kind], *_operands(op))


@converts("ADD", "SUB", "MUL", "DIV")
def _arithmetic(op: Operator) -> str:
    return op.activated(op.node(op.kind.title(), *_operands(op)), op.options(op.kind.title()))


@converts("SQUARED_DIFFERENCE")
def _squared_difference(op: Operator) -> str:
    difference = op.node("Sub", *_operands(op))
    return op.node("Mul", difference, difference)


def _pads(large: Shape, small: Shape, size: Any, strides: Any, dilations: Any = 1) -> list[int]:
    """The padding with which a window makes `small` of `large`. The odd pixel goes last."""
    span = (np.array(size) - 1) * dilations + 1
    total = np.maximum((np.array(small[1:3]) - 1) * strides + span - large[1:3], 0)
    if (total >= span).any():
        raise ValueError("a result that is too large for its input")
    return [*(total // 2).tolist(), *(total - total // 2).tolist()]


@converts("CONV_2D", "DEPTHWISE_CONV_2D")
def _convolution(op: Operator) -> str:
    dense = op.kind == "CONV_2D"
    options = op.options("Conv2D" if dense else "DepthwiseConv2D")
    weights = op.array(1).transpose(TO_NCHW if dense else (3, 0, 1, 2))
    strides = [options.StrideH(), options.StrideW()]
    dilations = [options.DilationHFactor(), options.DilationWFactor()]
    pads = _pads(op.input_shape, op.shape, weights.shape[2:], strides, dilations)
    window = {"strides": strides, "dilations": dilations, "pads": pads}
    groups = op.input_shape[3] // weights.shape[1]
    return op.activated(
        op.node("Conv", op.x, weights, *op.bias(2), group=groups, **window), options
    )


def _transposed(op: Operator, source: int, bias: list[NDArray[Any]], strides: list[int]) -> str:
    weights, small = op.array(1).transpose(3, 0, 1, 2), op.builder.shape(source)
    pads = _pads(op.shape, small, weights.shape[2:], strides)
    reach = (np.array(small[1:3]) - 1) * strides + weights.shape[2:]
    extra = np.maximum(op.shape[1:3] - reach, 0).tolist()
    window = {"strides": strides, "pads": pads, "output_padding": extra}
    return op.node("ConvTranspose", op.builder.value(source), weights, *bias, **window)


@converts("TRANSPOSE_CONV")
def _transposed_convolution(op: Operator) -> str:
    options = op.options("TransposeConv")
    strides = [options.StrideH(), options.StrideW()]
    return op.activated(_transposed(op, op.inputs[2], op.bias(3), strides), options)


@converts("Convolution2DTransposeBias")
def _mediapipe_transposed_convolution(op: Operator) -> str:
    _, across, down = np.frombuffer(op.entry.CustomOptionsAsNumpy(), "<i4", 3).tolist()
    return _transposed(op, op.inputs[0], op.bias(2), [down, across])


@converts("MAX_POOL_2D", "AVERAGE_POOL_2D")
def _pool(op: Operator) -> str:
    options, kind = op.options("Pool2D"), op.kind.split("_")[0].title() + "Pool"
    size = [options.FilterHeight(), options.FilterWidth()]
    strides = [options.StrideH(), options.StrideW()]
    pads = _pads(op.input_shape, op.shape, size, strides)
    if tuple(size) == op.input_shape[1:3] and not any(pads):
        return op.activated(op.node(f"Global{kind}", op.x), options)
    return op.activated(op.node(kind, op.x, kernel_shape=size, strides=strides, pads=pads), options)


@converts("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def _resize(op: Operator) -> str:
    if tuple(op.array(1)) != op.shape[1:3]:
        raise ValueError("a result that is not of the size asked for")
    linear = op.kind == "RESIZE_BILINEAR"
    options = op.options("ResizeBilinear" if linear else "ResizeNearestNeighbor")
    mapping = "half_pixel" if options.HalfPixelCenters() else "asymmetric"
    mapping = "align_corners" if options.AlignCorners() else mapping
    form = {
        "mode": "linear" if linear else "nearest",
        "coordinate_transformation_mode": mapping,
        "nearest_mode": "floor" if mapping == "asymmetric" else "round_prefer_ceil",
    }
    return op.node("Resize", op.x, "", "", op.builder.arranged(op.outputs[0]), **form)


@converts("FULLY_CONNECTED")
def _fully_connected(op: Operator) -> str:
    weights = op.array(1)
    rows = op.node("Reshape", op.builder.in_file_order(op.inputs[0]), [-1, weights.shape[1]])
    product = op.node("Gemm", rows, weights, *op.bias(2), transB=1)
    return op.builder.from_file_order(op.activated(product, op.options("FullyConnected")), op.shape)


@converts("BATCH_MATMUL")
def _matrix_product(op: Operator) -> str:
    options, factors = op.options("BatchMatMul"), []
    for number, adjoint in zip(op.inputs, (options.AdjX(), options.AdjY()), strict=True):
        shape = op.builder.shape(number)
        factor = op.node("Reshape", op.builder.in_file_order(number), shape)
        *outer, rows, columns = range(len(shape))
        swapped = [*outer, columns, rows]
        factors.append(op.node("Transpose", factor, perm=swapped) if adjoint else factor)
    return op.builder.from_file_order(op.node("MatMul", *factors), op.shape)


@converts("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
def _reshape(op: Operator) -> str:
    return op.builder.from_file_order(op.builder.in_file_order(op.inputs[0]), op.shape)


@converts("TRANSPOSE")
def _transpose(op: Operator) -> str:
    order = op.array(1).tolist()
    moved = [op.axis(order[axis]) for axis in op.builder.order(op.outputs[0])]
    return op.node("Transpose", op.x, perm=moved)


@converts("CONCATENATION")
def _concatenation(op: Operator) -> str:
    options = op.options("Concatenation")
    return op.activated(op.node("Concat", *_operands(op), axis=op.axis(options.Axis())), options)


@converts("SPLIT")
def _split(op: Operator) -> list[str]:
    axis = op.builder.axis(op.inputs[1], op.array(0).item())
    x, size = op.builder.value(op.inputs[1]), op.builder.arranged(op.outputs[0])[axis]
    starts = range(0, size * len(op.outputs), size)
    return [op.node("Slice", x, [start], [start + size], [axis]) for start in starts]


@converts("PAD", "PADV2", "MIRROR_PAD")
def _pad(op: Operator) -> str:
    if op.kind == "MIRROR_PAD" and op.options("MirrorPad").Mode() != tflite.MirrorPadMode.REFLECT:
        raise Unconvertible("is not supported as SYMMETRIC")
    pads = op.array(1)[list(op.builder.order(op.inputs[0]))].T.ravel()
    fill = [array.reshape(()) for array in op.bias(2)]
    return op.node("Pad", op.x, pads, *fill, mode="reflect" if "MIRROR" in op.kind else "constant")


def _sliced(op: Operator, parts: list[slice]) -> str:
    x, shape = op.x, list(op.input_shape)
    for axis, part in enumerate(parts):
        kept = range(shape[axis])[part]
        if kept != range(shape[axis]):
            end = kept.stop if kept.stop >= 0 else -shape[axis] - 1
            x = op.node("Slice", x, [kept.start], [end], [op.axis(axis)], [kept.step])
            shape[axis] = len(kept)
    return _reshaped(op, x, tuple(shape))


def _reshaped(op: Operator, x: str, shape: Shape) -> str:
    """The result, from a value that still has the axes of size 1 that the operator drops."""
    return (
        x if shape == op.shape else op.builder.from_file_order(op.builder.plain(x, shape), op.shape)
    )


@converts("SLICE")
def _slice(op: Operator) -> str:
    pairs = zip(op.array(1).tolist(), op.array(2).tolist(), strict=True)
    return _sliced(op, [slice(start, None if size < 0 else start + size) for start, size in pairs])


@converts("STRIDED_SLICE")
def _strided_slice(op: Operator) -> str:
    options, parts = op.options("StridedSlice"), []
    if options.EllipsisMask() or options.NewAxisMask() or options.Offset():
        raise Unconvertible("is not supported with an ellipsis, a new axis or an offset")
    for axis, (start, end, step) in enumerate(
        np.stack([op.array(n) for n in (1, 2, 3)], 1).tolist()
    ):
        start = None if options.BeginMask() >> axis & 1 else start
        end = None if options.EndMask() >> axis & 1 else end
        if options.ShrinkAxisMask() >> axis & 1:
            end, step = (start or 0) + 1 or None, 1
        parts.append(slice(start, end, step))
    return _sliced(op, parts)


@converts(*_REDUCTIONS)
def _reduce(op: Operator) -> str:
    rank = len(op.input_shape)
    axes = {range(rank)[axis] for axis in op.array(1).ravel().tolist()}
    reduced = op.node(f"Reduce{_REDUCTIONS[op.kind]}", op.x, sorted(map(op.axis, axes)))
    return _reshaped(op, reduced, tuple(1 if n in axes else op.input_shape[n] for n in range(rank)))


@converts("SOFTMAX")
def _softmax(op: Operator) -> str:
    beta = op.options("Softmax").Beta()
    return op.node("Softmax", op.x if beta == 1 else op.node("Mul", op.x, beta), axis=op.axis(-1))


@converts("L2_NORMALIZATION")
def _normalise(op: Operator) -> str:
    length = op.node("Max", op.node("ReduceL2", op.x, [op.axis(-1)]), 1e-6)
    return op.activated(op.node("Div", op.x, length), op.options("L2Norm"))


@converts("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def _blocks(op: Operator) -> str:
    kind = op.kind.title().replace("_", "")
    return op.node(kind, op.x, blocksize=op.options(kind).BlockSize())
